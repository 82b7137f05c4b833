# @package _global_
# RGM, Figure 2(b): four of MNIST's digits, with the Sinkhorn divergence.
# Ours: B's centred input. `network_back.centred=false` trains as printed.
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
method: {n_components: 4, lam: 1, scale: range, protect: false}
trainer:
  batch_size: 256
  snapshots: [0, 0.02, 0.05, 1]
settings:
  cost: {_target_: rgm_sdrl.measures.RBF, bandwidth: dim, standardize: true}
  discrepancy: {_target_: rgm_sdrl.measures.Sinkhorn, epsilon: 1.0e-4, scaling: 0.5}
  network: {_target_: rgm_sdrl.networks.MLP, hidden: [50, 50], activation: relu, output: tanh}
  network_back: {_target_: rgm_sdrl.networks.MLP, hidden: [50, 50], activation: relu, centred: true}
  optimizer: {lr: 0.005, schedule: step, milestones: [0.5], decay: 0.5}
budgets:
  smoke: {n: 300, n_test: 200}
  quick: {steps: 1000, n: 20000}
  paper: {epochs: 1000, n: 20000}
paper_network: {hidden: [50, 50]}
