# A null rate or schedule (constant, cosine, one_cycle or step) is the method's own choice.
_target_: rgm_sdrl.training.Adam
lr: null
weight_decay: 0.0
schedule: null
milestones: []
decay: 0.5
