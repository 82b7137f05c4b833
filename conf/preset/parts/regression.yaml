# @package _global_
defaults:
  - /network: leaky16_8
  - /optimizer: adam_l2
  - /network@critic: leaky16
  - /optimizer@critic_optimizer: adam_l2
  - /discrepancy: default
  - _self_

recipe: stable
method:
  step_size: ${oc.select:step_sizes.${recipe},1.0}
  step_milestones: [0.3, 0.45]
step_sizes:
  printed: [3.0, 2.0, 1.0]
  authors: [3.0, 2.0, 1.0]
trainer:
  batch_size: 64
budgets:
  quick: {epochs: 500}
  paper: {epochs: 500}
paper_network: {hidden: [16, 8]}
