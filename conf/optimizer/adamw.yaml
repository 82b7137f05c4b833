_target_: rgm_sdrl.training.AdamW
lr: null
weight_decay: 0.1
schedule: null
milestones: []
decay: 0.5
