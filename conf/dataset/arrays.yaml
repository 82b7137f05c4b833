_target_: rgm_sdrl.datasets.user.arrays
path: null
test_fraction: 0.2   # unless the file has x_test
sample: false        # label the results as from a data sample
seed: ${seed}
