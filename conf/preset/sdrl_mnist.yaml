# @package _global_
defaults:
  - parts/mnist
  - parts/image_pulls
  - _self_

pulls:
  authors: {step_size: 0.1}
  printed: {step_size: 0.1}
