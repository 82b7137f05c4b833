# @package _global_
defaults:
  - override /method: rgm
  - override /dataset: mnist
  - _self_
