title: "Ours: SDRL beside cross-entropy, with the same network, optimizer and steps"
sweeps:
  - overrides: method=sdrl,cn dataset=fashion_mnist seed=0,1,2 budgets.quick.steps=1000
  - overrides: method=sdrl,cn dataset=fashion_mnist
  - overrides: method=sdrl dataset=fashion_mnist recipe=stable
  - overrides: method=sdrl dataset=mnist
tables:
  - caption: 5-NN accuracy in percent, at d = 16
    metric: knn_accuracy
    scale: 100
    format: .1f
    gaussian_ks: true
    columns:
      - {label: SDRL (direct), where: {method: sdrl, recipe: direct}}
      - {label: CN, where: {method: cn}}
      - {label: "SDRL (stable: the particle flow)", where: {method: sdrl, recipe: stable}}
    rows:
      - {label: "Fashion-MNIST, short", where: {dataset: fashion_mnist, budgets.quick.steps: 1000}, span: 2}
      - {label: Fashion-MNIST, where: {dataset: fashion_mnist, budgets.quick.steps: 5000}}
      - {label: MNIST, where: {dataset: mnist}, span: 1}
