# @package _global_
defaults:
  - /network: densenet10
  - /optimizer: adam_l2
  - /network@critic: leaky64_128_64
  - /optimizer@critic_optimizer: adam_l2
  - /discrepancy: default
  - _self_

recipe: stable
method:
  step_size: ${oc.select:step_sizes.${recipe},1.0}
  step_milestones: [0.3, 0.45]
step_sizes:
  printed: [2.0, 1.5, 1.0]
  authors: [2.0, 1.5, 1.0]
trainer:
  batch_size: 64
  snapshots: [0, 0.02, 0.1, 0.3, 1]
budgets:
  smoke: {steps: 5, n: 100}
  quick: {steps: 2000}
  paper: {epochs: 500, n: 5000}
paper_network: {depth: 10}
