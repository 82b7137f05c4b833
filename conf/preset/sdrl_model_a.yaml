# @package _global_
# SDRL, Table 1: simulated regression.
defaults:
  - /network: preset
  - /optimizer: preset
  - /network@critic: preset
  - /optimizer@critic_optimizer: preset
  - /discrepancy: default
  - _self_

recipe: stable
method: {n_components: 2}
trainer: {batch_size: 64}
settings:
  method: {step_milestones: [0.3, 0.45]}   # after epochs 150 and 225
  network: {_target_: rgm_sdrl.networks.MLP, hidden: [16, 8], activation: leaky_relu}
  optimizer: {weight_decay: 1.0e-4}
  critic: {_target_: rgm_sdrl.networks.MLP, hidden: [16], activation: leaky_relu}
  critic_optimizer: {weight_decay: 1.0e-4}
recipes:
  printed: &published
    method: {step_size: [3.0, 2.0, 1.0]}
    optimizer: {lr: 0.001, schedule: constant}
    critic_optimizer: {lr: 0.001}
  authors: *published
budgets:
  quick: {epochs: 500}
  paper: {epochs: 500}
paper_network: {hidden: [16, 8]}
