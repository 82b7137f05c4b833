# @package _global_
defaults:
  - /network: densenet20
  - /preset/parts/images
  - _self_

set_ups:
  authors: {weight_decay: 1.0e-4}
budgets:
  smoke: {steps: 3, n: 200, n_test: 100}
  quick: {steps: 5000}
  paper: {epochs: 300, n: null}
paper_network: {depth: 20}
