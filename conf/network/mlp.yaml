_target_: rgm_sdrl.networks.MLP
hidden: [64, 64]
activation: silu
output: null
bias: true
