# @package _global_
defaults:
  - parts/regression
