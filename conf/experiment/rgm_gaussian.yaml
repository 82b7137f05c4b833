# @package _global_
defaults:
  - override /method: rgm
  - override /dataset: gaussian
  - _self_

hydra:
  sweeper:
    params:
      seed: range(5)
