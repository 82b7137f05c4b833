# @package _global_
defaults:
  - sdrl_fashion_mnist
