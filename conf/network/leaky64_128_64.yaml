_target_: rgm_sdrl.networks.MLP
hidden: [64, 128, 64]
activation: leaky_relu
output: null
bias: true
