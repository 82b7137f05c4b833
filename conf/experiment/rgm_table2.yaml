# @package _global_
defaults:
  - override /method: convex
  - override /dataset: segment_circle
  - _self_

hydra:
  sweeper:
    params:
      method.lam: 1,100,10000
      method.solver: structured
