# @package _global_
defaults:
  - override /method: sdrl
  - override /dataset: circles
  - _self_

hydra:
  sweeper:
    params:
      recipe: printed,stable
      dataset: circles,moons,gaussians3d
