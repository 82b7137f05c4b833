_target_: rgm_sdrl.networks.MLP
hidden: [30]
activation: tanh
output: tanh
bias: true
