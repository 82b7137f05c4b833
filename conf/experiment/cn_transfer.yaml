# @package _global_
defaults:
  - override /method: cn
  - override /dataset: cifar10
  - _self_

hydra:
  sweeper:
    params:
      preset: cn_transfer
      recipe: authors,direct
      method.n_components: 16,32,64
