# @package _global_
defaults:
  - override /method: sdrl
  - override /dataset: cifar10
  - _self_

hydra:
  sweeper:
    params:
      preset: sdrl_transfer
      recipe: authors,direct
      method: sdrl,sdrl_cn
      method.n_components: 16,32,64
