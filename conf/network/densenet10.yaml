_target_: rgm_sdrl.networks.DenseNet
depth: 10
growth: 12
