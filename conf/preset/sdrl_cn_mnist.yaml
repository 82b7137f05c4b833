# @package _global_
defaults:
  - sdrl_mnist
