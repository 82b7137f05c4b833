# The preset's own optimizer, which its `settings` give. These are the keys that a command line can change.
_target_: rgm_sdrl.training.Adam
lr: null
weight_decay: null
schedule: null
milestones: null
decay: null
momentum: null
epsilon: null
