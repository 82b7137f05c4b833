# @package _global_
defaults:
  - override /method: sdrl
  - override /dataset: mnist
  - _self_

recipe: authors
budgets:
  quick: {steps: 1000}

hydra:
  sweeper:
    params:
      method: sdrl,dcorae,cn
      method.n_components: 16,32,64
