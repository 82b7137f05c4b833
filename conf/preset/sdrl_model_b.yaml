# @package _global_
defaults:
  - parts/regression
  - _self_

method:
  n_components: 1
