_target_: rgm_sdrl.training.Adam
lr: 0.01
weight_decay: 0.0
schedule: constant
milestones: []
decay: 0.5
