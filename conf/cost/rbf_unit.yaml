_target_: rgm_sdrl.measures.RBF
bandwidth: 1.0
standardize: false
