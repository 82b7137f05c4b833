# @package _global_
defaults:
  - gw
  - _self_

dataset:
  numeric_only: true
