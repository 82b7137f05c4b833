# @package _global_
defaults:
  - override /method: sdrl
  - override /dataset: year_prediction
  - _self_

hydra:
  sweeper:
    params:
      method: sdrl,spca,pca
      method.n_components: 10,20,30,40
