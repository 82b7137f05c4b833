# @package _global_
# Ours, on the tasks of the benchmark sbibm. Only its own classifier can stand beside its published figures.
budgets:
  smoke: {n: 300, n_test: 40, dataset: {c2st: none, observations: 1, samples: 50}}
  quick: {n: 10000, dataset: {c2st: quick, observations: 3}}
  paper: {n: 10000, dataset: {c2st: sbibm, observations: 10}}
