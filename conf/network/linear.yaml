_target_: rgm_sdrl.networks.MLP
hidden: []
activation: silu
output: null
bias: false
