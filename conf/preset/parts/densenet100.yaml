# @package _global_
defaults:
  - /network: densenet_by_budget
  - /preset/parts/images
  - _self_

set_ups:
  authors: {optimizer: SGD, lr: 0.1, weight_decay: 1.0e-4, schedule: step, milestones: [0.5, 0.75], decay: 0.1, augment: true}
budgets:
  smoke: {steps: 3, n: 200, n_test: 100, depth: 10}
  quick: {steps: 5000, depth: 20}
  paper: {epochs: 300, n: null, depth: 100}
paper_network: {depth: 100}
