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
trainer:
  batch_size: 64
budgets:
  quick: {epochs: 5}
  paper: {epochs: 500}
paper_network: {hidden: [32, 8]}
