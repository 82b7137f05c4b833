# @package _global_
defaults:
  - /network: densenet_by_budget
  - /optimizer: sgd_densenet
  - _self_

method: {n_components: 16, augment: true}
trainer:
  batch_size: 64
budgets:
  smoke: {steps: 3, n: 200, n_test: 100, depth: 10}
  quick: {steps: 5000, depth: 20}
  paper: {epochs: 300, n: null, depth: 100}
paper_network: {depth: 100}
