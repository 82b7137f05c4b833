# @package _global_
# Ours: all ten digits, with wider networks and eight dimensions.
defaults:
  - /cost: rbf_dim
  - /cost@cost_y: same
  - /discrepancy: mmd_dim
  - /network: relu50_tanh
  - /network@network_back: relu50
  - /optimizer: adam
  - _self_

network: {hidden: [128, 128]}
network_back: {hidden: [128, 128]}
optimizer: {lr: 0.003, schedule: one_cycle}
method: {n_components: 8, lam: 100, lam_cycle: 30, scale: range}
trainer:
  batch_size: 128
budgets:
  smoke: {n: 300, n_test: 200}
  quick: {steps: 6000}
