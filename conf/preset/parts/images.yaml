# @package _global_
# The recipes printed and authors train as published. The others use our set-up, for SDRL and its baselines alike.
defaults:
  - /optimizer: by_recipe
  - _self_

set_up: ${oc.select:set_ups.${recipe},${set_ups.direct}}
set_ups:
  printed: ${set_ups.authors}
  direct: {lr: 0.01, schedule: one_cycle}
method:
  n_components: 16
  augment: ${oc.select:set_up.augment,null}
trainer:
  batch_size: 64
