# @package _global_
defaults:
  - /network: pretrained_by_budget
  - /preset/parts/images
  - _self_

set_ups:
  authors: {optimizer: SGD, lr: 0.001, schedule: constant, augment: true}
  direct: {head: mlp, backbone_rate: 0.01, augment: true}
budgets:
  smoke: {steps: 2, n: 100, n_test: 100, backbone: resnet18.a1_in1k, size: 32}
  quick: {steps: 300, backbone: resnet18.a1_in1k, size: 96}
  paper: {epochs: 50, n: null, backbone: wide_resnet101_2, size: 224}
paper_network: {name: wide_resnet101_2, size: 224}
