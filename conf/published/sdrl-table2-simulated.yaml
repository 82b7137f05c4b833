title: "Ours: Table 2's set-up on a simulated table of its size"
ours: true
sweeps:
  - overrides: method=sdrl,spca,pca,ols dataset=simulated_years ++budgets.smoke.n=500
tables:
  - caption: RMSE of a linear fit on 10 features, or for OLS on all 90 columns; the noise alone gives 4
    metric: rmse
    spread: folds
    format: .2f
    columns:
      - {label: "SDRL, ours (stable)", where: {method: sdrl}, gaussian_ks: true}
      - {label: SPCA, where: {method: spca}}
      - {label: PCA, where: {method: pca}}
      - {label: OLS, where: {method: ols}}
    rows:
      - {label: RMSE}
