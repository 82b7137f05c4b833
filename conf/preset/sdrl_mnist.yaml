# @package _global_
# SDRL, Table 3, MNIST. The recipes printed and authors train as published.
defaults:
  - /network: preset
  - /optimizer: preset
  - /network@critic: preset
  - /optimizer@critic_optimizer: preset
  - /discrepancy: default
  - _self_

method: {n_components: 16}
trainer: {batch_size: 64}
settings:
  network: {_target_: rgm_sdrl.networks.DenseNet, depth: 20, growth: 12}
  critic: {_target_: rgm_sdrl.networks.MLP, hidden: [64, 128, 64], activation: leaky_relu}
  critic_optimizer: {lr: 0.001, weight_decay: 1.0e-4}
recipes:
  printed: &published
    method: {step_size: 0.1}
    optimizer: {lr: 0.001, schedule: constant, weight_decay: 1.0e-4}
  authors: *published
budgets:
  smoke: {steps: 3, n: 200, n_test: 100}
  quick: {steps: 5000}
  paper: {epochs: 300, n: null}
paper_network: {depth: 20}
