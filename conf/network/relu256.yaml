_target_: rgm_sdrl.networks.MLP
hidden: [256, 256]
activation: relu
output: null
bias: true
