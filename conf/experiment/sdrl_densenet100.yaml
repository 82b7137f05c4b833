# @package _global_
defaults:
  - override /method: sdrl
  - override /dataset: fashion_mnist
  - _self_

recipe: authors
budgets:
  quick: {steps: 1000}

hydra:
  sweeper:
    params:
      dataset: fashion_mnist,cifar10
      method: sdrl,dcorae,cn
      method.n_components: 16,32,64
