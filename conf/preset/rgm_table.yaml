# @package _global_
defaults:
  - rgm
  - _self_

compare: true
