# @package _global_
defaults:
  - sdrl
  - _self_

compare: true
