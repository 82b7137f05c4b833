# @package _global_
# Ours: Table 2's path at its size.
defaults:
  - override /method: sdrl
  - override /dataset: simulated_years
  - _self_

budgets:
  smoke: {n: 500}

hydra:
  sweeper:
    params:
      method: sdrl,spca,pca,ols
