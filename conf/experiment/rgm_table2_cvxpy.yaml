# @package _global_
defaults:
  - override /method: convex
  - override /dataset: segment_circle
  - _self_

dataset:
  n: null   # the budget's
budgets:
  smoke: {n: 8}
  quick: {n: 30}
  paper: {n: 30}

hydra:
  sweeper:
    params:
      method.lam: 1,100,10000
      method.solver: cvxpy
