# @package _global_
defaults:
  - /network: default
  - /optimizer: adam
  - /network@critic: default
  - /optimizer@critic_optimizer: adam
  - /discrepancy: default
