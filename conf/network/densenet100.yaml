_target_: rgm_sdrl.networks.DenseNet
depth: 100
growth: 12
