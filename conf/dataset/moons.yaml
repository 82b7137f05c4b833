_target_: rgm_sdrl.datasets.simulated.classes
shape: moons
n: ${oc.select:sized.n,5000}   # for each class
seed: ${seed}
