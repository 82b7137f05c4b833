_target_: rgm_sdrl.measures.RBF
bandwidth: dim
standardize: true
