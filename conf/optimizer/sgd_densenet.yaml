_target_: rgm_sdrl.training.SGD
lr: 0.1
weight_decay: 1.0e-4
schedule: step
milestones: [0.5, 0.75]
decay: 0.1
momentum: 0.9
