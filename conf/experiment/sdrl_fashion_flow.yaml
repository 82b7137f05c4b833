# @package _global_
# The paper's particle flow, in our set-up.
defaults:
  - override /method: sdrl
  - override /dataset: fashion_mnist
  - _self_

hydra:
  sweeper:
    params:
      recipe: stable
