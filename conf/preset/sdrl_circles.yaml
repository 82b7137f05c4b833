# @package _global_
# SDRL, Figure 1: circles, moons and six Gaussians, as 20 x 20 images.
defaults:
  - /network: preset
  - /optimizer: preset
  - /network@critic: preset
  - /optimizer@critic_optimizer: preset
  - /discrepancy: default
  - _self_

recipe: stable
method: {n_components: 2}
trainer:
  batch_size: 64
  snapshots: [0, 0.02, 0.1, 0.3, 1]
settings:
  network: {_target_: rgm_sdrl.networks.DenseNet, depth: 10, growth: 12}
  optimizer: {weight_decay: 1.0e-4}
  critic: {_target_: rgm_sdrl.networks.MLP, hidden: [64, 128, 64], activation: leaky_relu}
  critic_optimizer: {weight_decay: 1.0e-4}
recipes:
  printed: &published
    method: {step_size: [2.0, 1.5, 1.0], step_milestones: [0.3, 0.45]}   # after epochs 150 and 225
    optimizer: {lr: 0.001, schedule: constant}
    critic_optimizer: {lr: 0.001}
  authors:
    <<: *published
    method: {step_size: [2.0, 1.5, 1.0], step_milestones: [0.098, 0.298]}   # from epochs 50 and 150
  # The figure shows the flow alone make the features Gaussian, so it pulls harder than the recipe does on photographs.
  stable:
    method: {lam: 0.5, step_size: 1.0, max_move: false, gaussianize: false}
    optimizer: {lr: 0.001, schedule: cosine}
budgets:
  smoke: {steps: 5, n: 100}
  quick: {steps: 1000, n: 5000}
  paper: {epochs: 500, n: 5000}
paper_network: {depth: 10}
