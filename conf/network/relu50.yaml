_target_: rgm_sdrl.networks.MLP
hidden: [50, 50]
activation: relu
output: null
bias: true
