# The sampler's default for tables. A null size shrinks as the table widens.
_target_: rgm_sdrl.networks.Flow
embedding: null
hidden: null
bins: 12
