# @package _global_
# Ours, with the round trip.
defaults:
  - override /method: rgm
  - override /dataset: mnist
  - _self_
