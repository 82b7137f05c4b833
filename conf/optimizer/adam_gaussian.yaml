# Halved every 500 of 3,000 steps.
_target_: rgm_sdrl.training.Adam
lr: 0.1
weight_decay: 0.0
schedule: step
milestones: [0.1666, 0.3333, 0.5, 0.6666, 0.8333]
decay: 0.5
