_target_: rgm_sdrl.measures.Wasserstein
