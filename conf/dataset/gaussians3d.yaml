_target_: rgm_sdrl.datasets.simulated.classes
shape: gaussians3d
n: ${oc.select:sized.n,5000}   # for each class
seed: ${seed}
