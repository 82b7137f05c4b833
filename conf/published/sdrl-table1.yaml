title: "SDRL, Table 1: simulated regression"
paper: SDRL
sweeps:
  - overrides: method=sdrl dataset=model_a recipe=printed,stable,authors dataset.sigma=0.1,0.4,0.8
  - overrides: method=sdrl dataset=model_b recipe=printed,stable,authors dataset.sigma=0.1,0.2,0.3
  - overrides: method=sir,save dataset=model_a dataset.sigma=0.1,0.4,0.8
  - overrides: method=sir,save dataset=model_b dataset.sigma=0.1,0.2,0.3
tables:
  - caption: RMSE of a linear fit on the features, as in the paper
    metric: rmse
    spread: folds
    columns: &models
      - {label: "A, σ = 0.1", where: {dataset: model_a, dataset.sigma: 0.1}}
      - {label: "A, σ = 0.4", where: {dataset: model_a, dataset.sigma: 0.4}}
      - {label: "A, σ = 0.8", where: {dataset: model_a, dataset.sigma: 0.8}}
      - {label: "B, σ = 0.1", where: {dataset: model_b, dataset.sigma: 0.1}}
      - {label: "B, σ = 0.2", where: {dataset: model_b, dataset.sigma: 0.2}}
      - {label: "B, σ = 0.3", where: {dataset: model_b, dataset.sigma: 0.3}}
    rows:
      - {label: SDRL, span: 0, published: [unavailable, 1.179 ± 0.117, unavailable, unavailable, unavailable, unavailable]}
      - {label: "SDRL, as printed", where: {method: sdrl, recipe: printed}, gaussian_ks: true}
      - {label: "SDRL, authors' code", where: {method: sdrl, recipe: authors}, gaussian_ks: true}
      - {label: "SDRL, ours (stable)", where: {method: sdrl, recipe: stable}, gaussian_ks: true}
      - {label: SIR, where: {method: sir}, published: [null, 1.614 ± 0.223, null, null, null, null]}
      - {label: SAVE, where: {method: save}, published: [null, 1.614 ± 0.221, null, null, null, null]}
  - caption: RMSE of 5-NN on the same features
    metric: knn_rmse
    spread: folds
    columns: *models
    rows:
      - {label: "SDRL, as printed", where: {method: sdrl, recipe: printed}, gaussian_ks: true}
      - {label: "SDRL, authors' code", where: {method: sdrl, recipe: authors}, gaussian_ks: true}
      - {label: "SDRL, ours (stable)", where: {method: sdrl, recipe: stable}, gaussian_ks: true}
      - {label: SIR, where: {method: sir}}
      - {label: SAVE, where: {method: save}}
