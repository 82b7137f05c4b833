# @package _global_
defaults:
  - parts/mnist
  - /network@critic: leaky64_128_64
  - /optimizer@critic_optimizer: adam_l2
  - /discrepancy: default
  - _self_

recipe: stable
method:
  step_size: 0.1
