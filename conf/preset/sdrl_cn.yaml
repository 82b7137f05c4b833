# @package _global_
defaults:
  - sdrl
