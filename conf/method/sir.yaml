_target_: rgm_sdrl.SIR
n_components: 2
n_slices: 10
response: auto
