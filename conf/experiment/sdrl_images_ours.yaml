# @package _global_
# Ours: Table 3's cells under the default recipe.
defaults:
  - override /method: sdrl
  - override /dataset: fashion_mnist
  - _self_

budgets:
  quick: {steps: 1000}

hydra:
  sweeper:
    params:
      dataset: mnist,fashion_mnist,cifar10
      method: sdrl,cn
      method.n_components: 16,32,64
