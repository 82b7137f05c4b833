# @package _global_
# Ours, and `make run`: rgm_mnist_published with a round-trip term and a one-cycle rate.
defaults:
  - /cost: preset
  - /cost@cost_y: same
  - /discrepancy: preset
  - /network: preset
  - /network@network_back: preset
  - /optimizer: preset
  - _self_

dataset:
  classes: [2, 4, 6, 7]
method: {n_components: 2, lam: 100, lam_cycle: 30, scale: range, protect: false}
trainer:
  snapshots: [0, 0.02, 0.05, 1]
settings:
  trainer: {batch_size: 256}
  cost: {_target_: rgm_sdrl.measures.RBF, bandwidth: dim, standardize: true}
  discrepancy:
    _target_: rgm_sdrl.measures.MMD
    kernel: {_target_: rgm_sdrl.measures.RBF, bandwidth: dim}
  network: {_target_: rgm_sdrl.networks.MLP, hidden: [50, 50], activation: relu, output: tanh}
  network_back: {_target_: rgm_sdrl.networks.MLP, hidden: [50, 50], activation: relu}
  optimizer: {lr: 0.005, schedule: one_cycle}
budgets:
  smoke: {n: 300, n_test: 200}
  quick: {steps: 4000, n: 20000, statistic_rows: 5000, trainer: {batch_size: 128}}
  paper: {epochs: 1000, n: 20000}
paper_network: {hidden: [50, 50]}
