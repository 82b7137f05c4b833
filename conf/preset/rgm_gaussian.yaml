# @package _global_
# RGM, Figures 1 and 8(a): two isomorphic Gaussians.
defaults:
  - /cost: preset
  - /cost@cost_y: preset
  - /discrepancy: preset
  - /network: preset
  - /network@network_back: same
  - /optimizer: preset
  - _self_

method: {lam: 1, n_init: 1, init: random, scale: false}
trainer:
  batch_size: ${dataset.n}
settings:
  cost: {_target_: rgm_sdrl.measures.InnerProduct, standardize: false}
  cost_y:
    _target_: rgm_sdrl.measures.Bilinear
    # The inverse of the second cloud's covariance, [[1, 0.7], [0.7, 1]].
    matrix: [[1.9607843137254901, -1.372549019607843], [-1.372549019607843, 1.9607843137254901]]
    standardize: false
  discrepancy:
    _target_: rgm_sdrl.measures.MMD
    kernel: {_target_: rgm_sdrl.measures.Polynomial, degree: 2, offset: 1.0}
  network: {_target_: rgm_sdrl.networks.MLP, hidden: [], activation: silu, bias: false}
  optimizer:
    lr: 0.1
    weight_decay: 0.0
    # Halved every 500 of 3,000 steps.
    schedule: step
    milestones: [0.1666, 0.3333, 0.5, 0.6666, 0.8333]
    decay: 0.5
budgets:
  quick: {steps: 3000}
  paper: {steps: 3000}
paper_network: {hidden: []}
