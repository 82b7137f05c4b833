# @package _global_
defaults:
  - parts/densenet100
  - parts/image_pulls
  - _self_

method:
  max_move: ${oc.select:max_moves.${recipe},null}
max_moves:
  stable: 0.5
