_target_: rgm_sdrl.training.Adam
lr: 0.002
weight_decay: 0.0
schedule: cosine
milestones: []
decay: 0.5
