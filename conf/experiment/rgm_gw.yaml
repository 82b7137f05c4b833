# @package _global_
defaults:
  - override /method: gw
  - override /dataset: segment_circle
  - _self_

hydra:
  sweeper:
    params:
      dataset: segment_circle,mnist
