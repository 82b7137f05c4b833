# @package _global_
# SDRL, Fashion-MNIST in Table 3, and CIFAR-10 from scratch in Table 4.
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
  network: {_target_: rgm_sdrl.networks.DenseNet, depth: 100, growth: 12}
  critic: {_target_: rgm_sdrl.networks.MLP, hidden: [64, 128, 64], activation: leaky_relu}
  critic_optimizer: {lr: 0.001, weight_decay: 1.0e-4}
recipes:
  printed: &published
    method: {step_size: 1.0, augment: true}
    optimizer:
      _target_: rgm_sdrl.training.SGD
      lr: 0.1
      momentum: 0.9
      weight_decay: 1.0e-4
      schedule: step
      milestones: [0.5, 0.75]   # after epochs 150 and 225
      decay: 0.1
  # The authors have no script for these data. This is the loss and step size of their script for MNIST.
  authors:
    <<: *published
    method: {step_size: 0.1, augment: true}
budgets:
  smoke: {steps: 3, n: 200, n_test: 100, network: {depth: 10}}
  quick: {steps: 5000, network: {depth: 20}}
  paper: {epochs: 300, n: null}
paper_network: {depth: 100}
