# @package _global_
# RGM, Table 1 and Figures 6 and 7: a segment and a circle.
defaults:
  - /cost: preset
  - /cost@cost_y: same
  - /discrepancy: preset
  - /network: preset
  - /network@network_back: same
  - /optimizer: preset
  - _self_

method: {lam: 100, n_init: 1, init: random, scale: false}
trainer:
  batch_size: ${dataset.n}
settings:
  cost: {_target_: rgm_sdrl.measures.RBF, bandwidth: 1.0, standardize: false}
  discrepancy:
    _target_: rgm_sdrl.measures.MMD
    kernel: {_target_: rgm_sdrl.measures.RBF, bandwidth: 1.0}
  network: {_target_: rgm_sdrl.networks.MLP, hidden: [30], activation: tanh, output: tanh}
  optimizer: {lr: 0.01, schedule: constant}
budgets:
  quick: {steps: 10000}
  paper: {steps: 10000}
paper_network: {hidden: [30]}
