# @package _global_
defaults:
  - /network: pretrained_by_budget
  - /optimizer: sgd_transfer
  - _self_

method: {n_components: 16, augment: true}
trainer:
  batch_size: 64
budgets:
  smoke: {steps: 2, n: 100, n_test: 100, backbone: resnet18.a1_in1k, size: 32}
  quick: {steps: 1000, backbone: resnet18.a1_in1k, size: 96}
  paper: {epochs: 50, n: null, backbone: wide_resnet101_2, size: 224}
paper_network: {name: wide_resnet101_2, size: 224}
