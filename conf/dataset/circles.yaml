_target_: rgm_sdrl.datasets.simulated.classes
shape: circles
n: ${oc.select:sized.n,5000}   # for each class
seed: ${seed}
