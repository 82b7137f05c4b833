# @package _global_
defaults:
  - rgm
  - _self_

method:
  scale: range
  protect: false
