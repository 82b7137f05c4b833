_target_: rgm_sdrl.datasets.simulated.classes
shape: gaussians3d
n: null   # for each class; null: the budget's, or 5,000
seed: ${seed}
