_target_: rgm_sdrl.networks.ConvNet
