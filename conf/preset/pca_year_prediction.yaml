# @package _global_
# SDRL, Table 2: PCA and sparse PCA.
method: {n_components: 10}
budgets:
  smoke: {n: 500}
  paper: {n: null}
