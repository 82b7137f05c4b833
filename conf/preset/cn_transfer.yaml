# @package _global_
# SDRL, Table 4, from a pretrained backbone: the neural baselines, trained as in sdrl_transfer.
defaults:
  - /network: preset
  - /optimizer: preset
  - _self_

method: {n_components: 16}
trainer: {batch_size: 64}
settings:
  network: {_target_: rgm_sdrl.networks.Pretrained, name: wide_resnet101_2, size: 224, head_width: 20}
recipes:
  printed: &published
    method: {augment: true}
    network: {head: spinal}
    optimizer: {_target_: rgm_sdrl.training.SGD, lr: 0.001, momentum: 0.9, schedule: constant}
  authors: *published
  direct: &ours
    method: {augment: true}
    network: {head: mlp, backbone_rate: 0.01}
    optimizer: {lr: 0.01, schedule: one_cycle}
  stable: *ours
budgets:
  smoke: {steps: 2, n: 100, n_test: 100, network: {name: resnet18.a1_in1k, size: 32}}
  quick: {steps: 600, network: {name: resnet18.a1_in1k, size: 96}}
  paper: {epochs: 50, n: null}
paper_network: {name: wide_resnet101_2, size: 224}
