# @package _global_
defaults:
  - parts/densenet100
