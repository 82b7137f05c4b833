# The preset's own cost, which its `settings` give. These are the keys that a command line can change.
_target_: null
bandwidth: null
matrix: null
standardize: null
