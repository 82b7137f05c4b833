# @package _global_
defaults:
  - parts/densenet100
  - /network@critic: leaky64_128_64
  - /optimizer@critic_optimizer: adam_l2
  - /discrepancy: default
  - _self_

recipe: stable
method:
  max_move: ${oc.select:max_moves.${recipe},null}
max_moves:
  stable: 0.5
