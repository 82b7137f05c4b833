_target_: rgm_sdrl.datasets.benchmarks.year_prediction
path: null   # a local YearPredictionMSD.txt, or its zip
n: null         # null: the budget's, or all
folds: 5
seed: ${seed}
