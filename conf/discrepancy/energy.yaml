_target_: rgm_sdrl.measures.Energy
