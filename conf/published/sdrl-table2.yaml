title: "SDRL, Table 2: YearPredictionMSD"
paper: SDRL
sweeps:
  - overrides: method=sdrl dataset=year_prediction recipe=printed,authors,stable method.n_components=10,20,30,40
  - overrides: method=spca,pca dataset=year_prediction method.n_components=10,20,30,40
  - overrides: method=ols dataset=year_prediction
tables:
  - caption: RMSE of a linear fit on the features
    metric: rmse
    spread: folds
    format: .1f
    columns:
      - {label: d = 10, where: {method.n_components: 10}}
      - {label: d = 20, where: {method.n_components: 20}}
      - {label: d = 30, where: {method.n_components: 30}}
      - {label: d = 40, where: {method.n_components: 40}}
    rows:
      - {label: SDRL, span: 0, published: [8.8 ± 0.1, 9.2 ± 0.8, 9.2 ± 0.8, 8.8 ± 0.1]}
      - {label: "SDRL, as printed", where: {method: sdrl, recipe: printed}, gaussian_ks: true}
      - {label: "SDRL, authors' code", where: {method: sdrl, recipe: authors}, gaussian_ks: true}
      - {label: "SDRL, ours (stable)", where: {method: sdrl, recipe: stable}, gaussian_ks: true}
      - {label: SPCA, where: {method: spca}, published: [10.6 ± 0.1, 10.4 ± 0.1, 9.6 ± 0.1 (barely legible), 10.2 ± 0.1]}
      - {label: PCA, where: {method: pca}, published: [10.6 ± 0.1, 10.4 ± 0.1, 10.3 ± 0.1, 10.2 ± 0.1]}
      - label: OLS on all 90 features
        where: {method: ols, method.n_components: null}
        span: 1
        published: [9.6 ± 0.1, null, null, null]
