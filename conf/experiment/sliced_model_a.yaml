# @package _global_
defaults:
  - override /method: sir
  - override /dataset: model_a
  - _self_

hydra:
  sweeper:
    params:
      method: sir,save
      dataset.sigma: 0.1,0.4,0.8
