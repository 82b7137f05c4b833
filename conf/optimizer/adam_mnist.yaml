_target_: rgm_sdrl.training.Adam
lr: 0.005
weight_decay: 0.0
schedule: step
milestones: [0.5]
decay: 0.5
