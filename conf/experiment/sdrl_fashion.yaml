# @package _global_
# Ours: the same at full length.
defaults:
  - override /method: sdrl
  - override /dataset: fashion_mnist
  - _self_

hydra:
  sweeper:
    params:
      method: sdrl,cn
