_target_: rgm_sdrl.networks.MLP
hidden: [64, 64]
activation: silu
output: null
bias: true
centred: null   # RGM only: subtract the inputs' mean first
