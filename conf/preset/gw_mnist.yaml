# @package _global_
# RGM, section F.2: GW's lower bounds between four of MNIST's digits and a Gaussian.
defaults:
  - /cost: preset
  - /cost@cost_y: same
  - _self_

dataset:
  classes: [2, 4, 6, 7]
method: {scale: false, max_rows: 20000}
settings:
  cost: {_target_: rgm_sdrl.measures.RBF, bandwidth: dim, standardize: true}
budgets:
  smoke: {n: 300, n_test: 200}
  quick: {n: 20000}
  paper: {n: 20000}
