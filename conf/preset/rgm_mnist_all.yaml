# @package _global_
# Ours: all ten digits, with wider networks and eight dimensions.
defaults:
  - /cost: preset
  - /cost@cost_y: same
  - /discrepancy: preset
  - /network: preset
  - /network@network_back: preset
  - /optimizer: preset
  - _self_

method: {n_components: 8, lam: 100, lam_cycle: 30, scale: range, protect: false}
trainer:
  batch_size: 128
settings:
  cost: {_target_: rgm_sdrl.measures.RBF, bandwidth: dim, standardize: true}
  discrepancy:
    _target_: rgm_sdrl.measures.MMD
    kernel: {_target_: rgm_sdrl.measures.RBF, bandwidth: dim}
  network: {_target_: rgm_sdrl.networks.MLP, hidden: [128, 128], activation: relu, output: tanh}
  network_back: {_target_: rgm_sdrl.networks.MLP, hidden: [128, 128], activation: relu}
  optimizer: {lr: 0.003, schedule: one_cycle}
budgets:
  smoke: {n: 300, n_test: 200}
  quick: {steps: 6000}
