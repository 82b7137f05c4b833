# @package _global_
defaults:
  - parts/simulated_classes
