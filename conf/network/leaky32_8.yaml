_target_: rgm_sdrl.networks.MLP
hidden: [32, 8]
activation: leaky_relu
output: null
bias: true
