_target_: rgm_sdrl.training.SGD
lr: 0.001
weight_decay: 0.0
schedule: constant
milestones: []
decay: 0.5
momentum: 0.9
