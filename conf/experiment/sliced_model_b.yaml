# @package _global_
defaults:
  - override /method: sir
  - override /dataset: model_b
  - _self_

hydra:
  sweeper:
    params:
      method: sir,save
      dataset.sigma: 0.1,0.2,0.3
