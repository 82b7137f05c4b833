_target_: rgm_sdrl.measures.RBF
bandwidth: auto   # a number, dim, or auto: the cloud's total variance
standardize: true
