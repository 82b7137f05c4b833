_target_: rgm_sdrl.datasets.simulated.later_regression
mean: exponential   # exponential, sine or radial
design: gaussian    # gaussian, mixture or correlated
n: 5000
folds: 5
seed: ${seed}
