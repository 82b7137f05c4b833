# @package _global_
defaults:
  - /network: densenet20
  - /optimizer: adam_l2
  - _self_

method:
  n_components: 16
trainer:
  batch_size: 64
budgets:
  smoke: {steps: 3, n: 200, n_test: 100}
  quick: {steps: 5000}
  paper: {epochs: 300, n: null}
paper_network: {depth: 20}
