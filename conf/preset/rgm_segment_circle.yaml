# @package _global_
defaults:
  - /cost: rbf_unit
  - /cost@cost_y: same
  - /discrepancy: mmd_unit
  - /network: tanh30
  - /network@network_back: same
  - /optimizer: adam_constant
  - _self_

method: {lam: 100, n_init: 1, init: random, scale: false}
trainer:
  batch_size: ${dataset.n}
budgets:
  quick: {steps: 10000}
  paper: {steps: 10000}
paper_network: {hidden: [30]}
