# @package _global_
# SDRL, Table 3, MNIST: the neural baselines, trained as in sdrl_mnist.
defaults:
  - /network: preset
  - /optimizer: preset
  - _self_

method: {n_components: 16}
trainer: {batch_size: 64}
settings:
  network: {_target_: rgm_sdrl.networks.DenseNet, depth: 20, growth: 12}
recipes:
  printed: &published
    optimizer: {lr: 0.001, schedule: constant, weight_decay: 1.0e-4}
  authors: *published
  direct: &ours
    optimizer: {lr: 0.01, schedule: one_cycle}
  stable: *ours
budgets:
  smoke: {steps: 3, n: 200, n_test: 100}
  quick: {steps: 5000}
  paper: {epochs: 300, n: null}
paper_network: {depth: 20}
