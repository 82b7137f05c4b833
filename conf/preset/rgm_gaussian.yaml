# @package _global_
defaults:
  - /cost: inner_product
  - /cost@cost_y: bilinear_gaussian
  - /discrepancy: mmd_polynomial
  - /network: linear
  - /network@network_back: same
  - /optimizer: adam_gaussian
  - _self_

method: {lam: 1, n_init: 1, init: random, scale: false}
trainer:
  batch_size: ${dataset.n}
budgets:
  quick: {steps: 3000}
  paper: {steps: 3000}
paper_network: {hidden: []}
