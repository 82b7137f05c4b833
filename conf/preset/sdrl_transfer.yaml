# @package _global_
# SDRL, Table 4, from a pretrained backbone.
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
  network: {_target_: rgm_sdrl.networks.Pretrained, name: wide_resnet101_2, size: 224, head_width: 20}
  critic: {_target_: rgm_sdrl.networks.MLP, hidden: [64, 128, 64], activation: leaky_relu}
  critic_optimizer: {lr: 0.001, weight_decay: 1.0e-4}
recipes:
  printed: &published
    method: {lam: 0.01, step_size: 1.0, augment: true}
    network: {head: spinal}
    optimizer: {_target_: rgm_sdrl.training.SGD, lr: 0.001, momentum: 0.9, schedule: constant}
  # The authors have no script for transfer. This is the loss and step size of their script for MNIST.
  authors:
    <<: *published
    method: {step_size: 0.1, augment: true}
  direct: &ours
    method: {augment: true}
    network: {head: mlp, backbone_rate: 0.01}
  stable: *ours
budgets:
  smoke: {steps: 2, n: 100, n_test: 100, network: {name: resnet18.a1_in1k, size: 32}}
  quick: {steps: 600, network: {name: resnet18.a1_in1k, size: 96}}
  paper: {epochs: 50, n: null}
paper_network: {name: wide_resnet101_2, size: 224}
