title: "Not from this paper: the nine regressions of its later version, as the authors' code defines them"
sweeps:
  - overrides: >-
      method=sdrl dataset=later_regression recipe=authors,direct
      dataset.mean=exponential,sine,radial dataset.design=gaussian,mixture,correlated
  - overrides: >-
      method=sir,save dataset=later_regression
      dataset.mean=exponential,sine,radial dataset.design=gaussian,mixture,correlated
tables:
  - caption: RMSE of a linear fit on two features; the noise alone gives 0.25
    metric: rmse
    spread: folds
    format: .2f
    corner: y's mean, and x
    columns: &methods
      - {label: "SDRL, authors' code", where: {method: sdrl, recipe: authors}, gaussian_ks: true}
      - {label: "SDRL, ours (direct)", where: {method: sdrl, recipe: direct}, gaussian_ks: true}
      - {label: SIR, where: {method: sir}}
      - {label: SAVE, where: {method: save}}
    rows: &regressions
      - {label: "exponential, gaussian", where: {dataset.mean: exponential, dataset.design: gaussian}}
      - {label: "exponential, mixture", where: {dataset.mean: exponential, dataset.design: mixture}}
      - {label: "exponential, correlated", where: {dataset.mean: exponential, dataset.design: correlated}}
      - {label: "sine, gaussian", where: {dataset.mean: sine, dataset.design: gaussian}}
      - {label: "sine, mixture", where: {dataset.mean: sine, dataset.design: mixture}}
      - {label: "sine, correlated", where: {dataset.mean: sine, dataset.design: correlated}}
      - {label: "radial, gaussian", where: {dataset.mean: radial, dataset.design: gaussian}}
      - {label: "radial, mixture", where: {dataset.mean: radial, dataset.design: mixture}}
      - {label: "radial, correlated", where: {dataset.mean: radial, dataset.design: correlated}}
  - caption: RMSE of 5-NN on the same features
    metric: knn_rmse
    spread: folds
    format: .2f
    corner: y's mean, and x
    columns: *methods
    rows: *regressions
