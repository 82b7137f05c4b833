# @package _global_
defaults:
  - rgm
  - _self_

dataset:
  numeric_only: true
