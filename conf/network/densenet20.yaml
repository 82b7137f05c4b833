_target_: rgm_sdrl.networks.DenseNet
depth: 20
growth: 12
