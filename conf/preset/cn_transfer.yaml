# @package _global_
defaults:
  - parts/transfer
