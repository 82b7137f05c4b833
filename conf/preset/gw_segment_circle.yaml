# @package _global_
# RGM, Table 2 and section E.2: GW and the convex relaxation, between a segment and a circle.
defaults:
  - /cost: preset
  - /cost@cost_y: same
  - _self_

method: {scale: false}
settings:
  cost: {_target_: rgm_sdrl.measures.RBF, bandwidth: 1.0, standardize: false}
