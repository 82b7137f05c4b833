# @package _global_
method:
  n_components: 1
