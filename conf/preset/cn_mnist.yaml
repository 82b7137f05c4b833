# @package _global_
defaults:
  - parts/mnist
