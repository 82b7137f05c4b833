_target_: rgm_sdrl.datasets.simulated.gaussian
n: 1000
seed: ${seed}
