_target_: rgm_sdrl.measures.Distance
power: 1.0
standardize: true
