# A null rate or schedule (constant, cosine or step) is the method's own choice.
_target_: rgm_sdrl.training.Adam
lr: null
weight_decay: 1.0e-4
schedule: null
milestones: []
decay: 0.5
