# @package _global_
# The published objective at every budget, for the paper's tables and figures.
defaults:
  - parts/four_digits
  - /cost: rbf_dim
  - /cost@cost_y: same
  - /discrepancy: mmd_dim
  - /network: relu50_tanh
  - /network@network_back: relu50
  - /optimizer: adam_mnist
  - _self_

method: {n_components: 2, lam: 100, scale: range}
trainer:
  batch_size: 256
  snapshots: [0, 0.02, 0.05, 1]
budgets:
  quick: {steps: 12000}
  paper: {epochs: 1000}
paper_network: {hidden: [50, 50]}
