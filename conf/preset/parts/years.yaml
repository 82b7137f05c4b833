# @package _global_
method:
  n_components: 10
budgets:
  smoke: {n: 500}
  paper: {n: null}
