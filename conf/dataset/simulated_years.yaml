_target_: rgm_sdrl.datasets.simulated.years
n: ${oc.select:sized.n,null}
folds: 5
seed: ${seed}
