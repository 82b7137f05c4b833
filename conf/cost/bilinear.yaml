_target_: rgm_sdrl.measures.Bilinear
matrix: null   # null: the cloud's inverse covariance
standardize: false
