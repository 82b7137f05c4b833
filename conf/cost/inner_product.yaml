_target_: rgm_sdrl.measures.InnerProduct
standardize: false
