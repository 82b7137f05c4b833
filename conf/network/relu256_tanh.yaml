_target_: rgm_sdrl.networks.MLP
hidden: [256, 256]
activation: relu
output: tanh
bias: true
