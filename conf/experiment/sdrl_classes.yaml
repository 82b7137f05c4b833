# @package _global_
defaults:
  - override /method: sdrl
  - override /dataset: circles
  - _self_

recipe: printed

hydra:
  sweeper:
    params:
      dataset: circles,moons,gaussians3d
