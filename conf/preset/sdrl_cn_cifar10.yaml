# @package _global_
defaults:
  - sdrl_cifar10
