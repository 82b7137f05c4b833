# @package _global_
defaults:
  - /network: default
  - /optimizer: adam
