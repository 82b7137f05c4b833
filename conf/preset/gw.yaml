# @package _global_
defaults:
  - /cost: rbf
  - /cost@cost_y: same
