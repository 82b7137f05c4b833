_target_: rgm_sdrl.networks.DenseNet
depth: ${oc.select:sized.depth,20}
growth: 12
