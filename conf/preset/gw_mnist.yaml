# @package _global_
defaults:
  - parts/four_digits
  - /cost: rbf_dim
  - /cost@cost_y: same
  - _self_

method:
  scale: false
  max_rows: 20000
