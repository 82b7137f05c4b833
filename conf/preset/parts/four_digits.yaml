# @package _global_
dataset:
  classes: [2, 4, 6, 7]
budgets:
  smoke: {n: 300, n_test: 200}
  quick: {n: 20000}
  paper: {n: 20000}
