# @package _global_
# SDRL, Table 1: as Model A, with one feature.
defaults:
  - sdrl_model_a
  - _self_

method: {n_components: 1}
