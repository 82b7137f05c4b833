_target_: rgm_sdrl.datasets.simulated.regression
model: b
n: 5000
sigma: 0.2
folds: 5
seed: ${seed}
