_target_: rgm_sdrl.datasets.simulated.regression
model: a
n: 5000
sigma: 0.4
folds: 5
seed: ${seed}
