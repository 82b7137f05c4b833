# @package _global_
defaults:
  - override /method: ols
  - override /dataset: year_prediction
  - _self_
