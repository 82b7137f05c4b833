# @package _global_
defaults:
  - override /method: sdrl
  - override /dataset: model_b
  - _self_

hydra:
  sweeper:
    params:
      recipe: printed,stable,authors
      dataset.sigma: 0.1,0.2,0.3
