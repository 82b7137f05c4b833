# @package _global_
defaults:
  - override /method: rgm
  - override /dataset: segment_circle
  - _self_

hydra:
  sweeper:
    params:
      method.lam: 1,100,10000
      seed: range(5)
