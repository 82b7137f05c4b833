# @package _global_
defaults:
  - /network@critic: leaky64_128_64
  - /optimizer@critic_optimizer: adam_l2
  - /discrepancy: default
  - _self_

pulls:
  direct: {critic_decay: 0.0}
  stable: {lam: 0.015, step_size: 0.1, gaussianize: true}
critic_optimizer:
  weight_decay: ${oc.select:pulls.${recipe}.critic_decay,1.0e-4}
method:
  lam: ${oc.select:pulls.${recipe}.lam,null}
  step_size: ${oc.select:pulls.${recipe}.step_size,null}
  gaussianize: ${oc.select:pulls.${recipe}.gaussianize,null}
