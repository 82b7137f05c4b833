# @package _global_
defaults:
  - /cost: rbf_unit
  - /cost@cost_y: same
  - _self_

method:
  scale: false
