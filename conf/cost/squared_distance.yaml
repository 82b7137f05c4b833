_target_: rgm_sdrl.measures.Distance
power: 2.0
standardize: true
