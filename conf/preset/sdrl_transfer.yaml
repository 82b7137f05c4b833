# @package _global_
defaults:
  - parts/transfer
  - parts/image_pulls
  - _self_

pulls:
  authors: {lam: 0.01}
  printed: {lam: 0.01}
