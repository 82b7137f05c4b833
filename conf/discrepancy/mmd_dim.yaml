_target_: rgm_sdrl.measures.MMD
kernel:
  _target_: rgm_sdrl.measures.RBF
  bandwidth: dim
