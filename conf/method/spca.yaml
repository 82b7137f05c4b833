_target_: rgm_sdrl.baselines.linear.SparsePCA
n_components: 2
alpha: 1.0
max_rows: 5000
random_state: ${seed}
