_target_: rgm_sdrl.measures.Sinkhorn
epsilon: 1.0e-4
scaling: 0.5   # nearer 1 is slower and more exact
