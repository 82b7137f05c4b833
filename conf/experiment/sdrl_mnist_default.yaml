# @package _global_
# Ours.
defaults:
  - override /method: sdrl
  - override /dataset: fashion_mnist
  - _self_

hydra:
  sweeper:
    params:
      dataset: mnist
