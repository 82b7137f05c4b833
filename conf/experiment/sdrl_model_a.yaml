# @package _global_
defaults:
  - override /method: sdrl
  - override /dataset: model_a
  - _self_

hydra:
  sweeper:
    params:
      recipe: printed,stable,authors
      dataset.sigma: 0.1,0.4,0.8
