# @package _global_
# Not from the SDRL paper: the regressions of its later version. Under `direct`, all is left at its default.
defaults:
  - /network: preset
  - /optimizer: adam
  - /network@critic: preset
  - /optimizer@critic_optimizer: adam
  - /discrepancy: default
  - _self_

recipe: authors
method: {n_components: 2}
recipes:
  authors:
    trainer: {epochs: 300, batch_size: 64}
    network: {_target_: rgm_sdrl.networks.MLP, hidden: [32, 16, 8], activation: leaky_relu}
    critic: {_target_: rgm_sdrl.networks.MLP, hidden: [16, 8], activation: leaky_relu}
