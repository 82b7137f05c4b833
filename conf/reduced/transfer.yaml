# @package _global_
# Ours: the transfer columns of SDRL's Table 4, with only a head trained, on the features of a frozen ResNet-18.
defaults:
  - scratch
  - _self_

budgets:
  quick: &frozen
    dataset: {backbone: resnet18.a1_in1k, backbone_size: 64}
    network: {_target_: rgm_sdrl.networks.Head, name: null, size: null, backbone_rate: null}
  smoke: *frozen
