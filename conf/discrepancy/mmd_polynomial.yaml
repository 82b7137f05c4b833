_target_: rgm_sdrl.measures.MMD
kernel:
  _target_: rgm_sdrl.measures.Polynomial
  degree: 2
  offset: 1.0
