# @package _global_
defaults:
  - parts/years
