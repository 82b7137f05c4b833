# @package _global_
defaults:
  - /cost: rbf
  - /cost@cost_y: same
  - /discrepancy: default
  - /network: default
  - /network@network_back: same
  - /optimizer: adam
