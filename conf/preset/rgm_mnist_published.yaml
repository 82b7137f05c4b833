# @package _global_
# RGM, Figures 2(a), 3, 8(b) and 9: four of MNIST's digits, with the MMD.
# Ours: the start, and B's centred input. `method.init=random network_back.centred=false` trains as printed.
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
method: {n_components: 2, lam: 100, init: gw, scale: range, protect: false}
trainer:
  batch_size: 256
  snapshots: [0, 0.02, 0.05, 1]
settings:
  cost: {_target_: rgm_sdrl.measures.RBF, bandwidth: dim, standardize: true}
  discrepancy:
    _target_: rgm_sdrl.measures.MMD
    kernel: {_target_: rgm_sdrl.measures.RBF, bandwidth: dim}
  network: {_target_: rgm_sdrl.networks.MLP, hidden: [50, 50], activation: relu, output: tanh}
  network_back: {_target_: rgm_sdrl.networks.MLP, hidden: [50, 50], activation: relu, centred: true}
  # This loss is 100 times the paper's (F.1), and so is Adam's epsilon.
  optimizer: {lr: 0.005, epsilon: 1.0e-6, schedule: step, milestones: [0.5], decay: 0.5}
budgets:
  smoke: {n: 300, n_test: 200}
  quick: {steps: 12000, n: 20000}
  paper: {epochs: 1000, n: 20000}
paper_network: {hidden: [50, 50]}
