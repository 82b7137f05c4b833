# @package _global_
defaults:
  - parts/transfer
  - /network@critic: leaky64_128_64
  - /optimizer@critic_optimizer: adam_l2
  - /discrepancy: default
  - _self_

recipe: authors
method:
  lam: 0.01
