# The preset's own network, which its `settings` give. These are the keys that a command line can change.
_target_: null
hidden: null
activation: null
output: null
bias: null
centred: null
depth: null
growth: null
name: null
size: null
head_width: null
download: null
head: null
backbone_rate: null
