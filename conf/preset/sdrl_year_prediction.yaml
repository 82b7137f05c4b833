# @package _global_
# SDRL, Table 2: YearPredictionMSD.
defaults:
  - /network: preset
  - /optimizer: preset
  - /network@critic: preset
  - /optimizer@critic_optimizer: preset
  - /discrepancy: default
  - _self_

recipe: stable
method: {n_components: 10, response: numbers}
trainer: {batch_size: 64}
settings:
  network: {_target_: rgm_sdrl.networks.MLP, hidden: [32, 8], activation: leaky_relu}
  optimizer: {weight_decay: 1.0e-4}
  critic: {_target_: rgm_sdrl.networks.MLP, hidden: [32, 8], activation: leaky_relu}
  critic_optimizer: {weight_decay: 1.0e-4}
recipes:
  printed: &published
    method: {step_size: 1.0}
    optimizer: {lr: 0.001, schedule: constant}
    critic_optimizer: {lr: 0.001}
  # The authors have no script for these data. These are the step sizes of their script for simulated regression.
  authors:
    <<: *published
    method: {step_size: [3.0, 2.0, 1.0], step_milestones: [0.3, 0.45]}
  # The 8-unit layer keeps the features from ever being Gaussian, so the usual pull would swamp the rest.
  stable:
    method: {dependence: dcor, lam: 0.1, max_move: 1.0}
budgets:
  smoke: {n: 500}
  quick: {epochs: 5}
  paper: {epochs: 500, n: null}
paper_network: {hidden: [32, 8]}
