_target_: rgm_sdrl.datasets.simulations.benchmark
name: gaussian_linear_uniform
n: null              # simulations; null: the budget's
n_test: null
observations: null   # of sbibm's ten, from the first
c2st: null           # quick, sbibm or none
samples: null        # of each posterior that it compares
seed: ${seed}
