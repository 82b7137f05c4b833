title: "Ours: SDRL beside cross-entropy, with the same network, optimizer and steps"
sweeps:
  - {experiment: sdrl_fashion_seeds}
  - {experiment: sdrl_fashion}
  - {experiment: sdrl_fashion_flow}
  - {experiment: sdrl_mnist_default}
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
      - {label: "Fashion-MNIST, short", where: {experiment: sdrl_fashion_seeds}, span: 2}
      - {label: Fashion-MNIST, where: {dataset: fashion_mnist, budgets.quick.steps: 5000}}
      - {label: MNIST, where: {dataset: mnist}, span: 1}
