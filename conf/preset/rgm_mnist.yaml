# @package _global_
# budget=paper is the published set-up. The others add our round-trip term.
defaults:
  - parts/four_digits
  - /cost: rbf_dim
  - /cost@cost_y: same
  - /discrepancy: mmd_dim
  - /network: relu50_tanh
  - /network@network_back: relu50
  - /optimizer: by_recipe
  - _self_

set_up: ${sized}
method:
  n_components: 2
  lam: 100
  lam_cycle: ${oc.select:sized.lam_cycle,null}
  scale: range
trainer:
  batch_size: ${oc.select:sized.batch_size,256}
  snapshots: [0, 0.02, 0.05, 1]
budgets:
  smoke: {lam_cycle: 30, lr: 0.003, schedule: one_cycle}
  quick: {steps: 4000, batch_size: 128, lam_cycle: 30, lr: 0.005, schedule: one_cycle}
  paper: {epochs: 1000, lr: 0.005, schedule: step, milestones: [0.5]}
paper_network: {hidden: [50, 50]}
