# @package _global_
# Ours: SDRL beside cross-entropy at 1,000 steps.
defaults:
  - override /method: sdrl
  - override /dataset: fashion_mnist
  - _self_

budgets:
  quick: {steps: 1000}

hydra:
  sweeper:
    params:
      method: sdrl,cn
      seed: 0,1,2
