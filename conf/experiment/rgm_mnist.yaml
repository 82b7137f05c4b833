# @package _global_
defaults:
  - override /method: rgm
  - override /dataset: mnist
  - _self_

hydra:
  sweeper:
    params:
      preset: rgm_mnist_published
