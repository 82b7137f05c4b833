_target_: rgm_sdrl.datasets.benchmarks.year_prediction
path: null   # a local YearPredictionMSD.txt, or its zip
n: ${oc.select:sized.n,null}
folds: 5
seed: ${seed}
