# The preset's own discrepancy, which its `settings` give. These are the keys that a command line can change.
_target_: null
kernel: {bandwidth: null, degree: null, offset: null}
epsilon: null
scaling: null
