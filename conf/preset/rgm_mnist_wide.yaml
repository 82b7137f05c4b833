# @package _global_
# Not the paper's: wider networks, cosine decay and a third of the steps, for a lower Lagrangian.
defaults:
  - parts/four_digits
  - /cost: rbf_dim
  - /cost@cost_y: same
  - /discrepancy: mmd_dim
  - /network: relu256_tanh
  - /network@network_back: relu256
  - /optimizer: adam_cosine
  - _self_

method: {n_components: 2, lam: 100, scale: range}
trainer:
  batch_size: 256
  snapshots: [0, 0.02, 0.05, 1]
budgets:
  quick: {steps: 25000}
  paper: {steps: 25000}
paper_network: {hidden: [50, 50]}
