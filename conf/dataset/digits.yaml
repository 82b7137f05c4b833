_target_: rgm_sdrl.datasets.benchmarks.digits
test_fraction: 0.2
seed: ${seed}
