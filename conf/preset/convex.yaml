# @package _global_
defaults:
  - /cost: rbf_kernel
  - /cost@cost_y: same
