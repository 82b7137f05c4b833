_target_: rgm_sdrl.measures.RBF
bandwidth: auto
standardize: false
