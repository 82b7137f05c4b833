# @package _global_
defaults:
  - parts/years
  - /network: leaky32_8
  - /optimizer: adam_l2
  - /network@critic: leaky32_8
  - /optimizer@critic_optimizer: adam_l2
  - /discrepancy: default
  - _self_

recipe: stable
method:
  response: numbers
  # The 8-unit layer keeps the features from ever being Gaussian, so the usual pull would swamp the rest.
  dependence: dcor
  lam: 0.1
  max_move: 1.0
trainer:
  batch_size: 64
budgets:
  quick: {epochs: 5}
  paper: {epochs: 500}
paper_network: {hidden: [32, 8]}
