_target_: rgm_sdrl.datasets.simulated.years
n: null         # null: the budget's, or all
folds: 5
seed: ${seed}
