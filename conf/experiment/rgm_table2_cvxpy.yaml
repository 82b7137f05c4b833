# @package _global_
defaults:
  - override /method: convex
  - override /dataset: segment_circle
  - _self_

dataset:
  n: ${oc.select:sized.n,30}
budgets:
  smoke: {n: 8}
  paper: {n: 30}

hydra:
  sweeper:
    params:
      method.lam: 1,100,10000
      method.solver: cvxpy
