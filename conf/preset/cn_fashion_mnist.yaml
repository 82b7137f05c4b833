# @package _global_
# SDRL, Fashion-MNIST in Table 3 and CIFAR-10 in Table 4: the neural baselines, trained as in sdrl_fashion_mnist.
defaults:
  - /network: preset
  - /optimizer: preset
  - _self_

method: {n_components: 16}
trainer: {batch_size: 64}
settings:
  network: {_target_: rgm_sdrl.networks.DenseNet, depth: 100, growth: 12}
recipes:
  printed: &published
    method: {augment: true}
    optimizer:
      _target_: rgm_sdrl.training.SGD
      lr: 0.1
      momentum: 0.9
      weight_decay: 1.0e-4
      schedule: step
      milestones: [0.5, 0.75]   # after epochs 150 and 225
      decay: 0.1
  authors: *published
  direct: &ours
    optimizer: {lr: 0.01, schedule: one_cycle}
  stable: *ours
budgets:
  smoke: {steps: 3, n: 200, n_test: 100, network: {depth: 10}}
  quick: {steps: 5000, network: {depth: 20}}
  paper: {epochs: 300, n: null}
paper_network: {depth: 100}
