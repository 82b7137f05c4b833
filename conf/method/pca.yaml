_target_: rgm_sdrl.baselines.linear.PCA
n_components: 2
