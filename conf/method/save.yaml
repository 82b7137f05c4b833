_target_: rgm_sdrl.SAVE
n_components: 2
n_slices: 10
response: auto
