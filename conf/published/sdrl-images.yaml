title: "Ours: SDRL beside cross-entropy, with the same network, optimizer and steps"
sweeps:
  - overrides: method=sdrl,cn dataset=fashion_mnist budgets.quick.steps=1000
  - overrides: method=sdrl dataset=cifar10 preset=sdrl_cifar10
  - overrides: method=cn dataset=cifar10 preset=cn_cifar10
  - overrides: method=sdrl dataset=cifar10 preset=sdrl_transfer
  - overrides: method=cn dataset=cifar10 preset=cn_transfer
tables:
  - caption: Held-out images, at d = 16
    columns:
      - {label: "5-NN, %", metric: knn_accuracy, scale: 100, format: .1f}
      - {label: KS, metric: gaussian_ks, format: .2f}
      - {label: Redundancy, metric: redundancy, format: .2f}
      - {label: "Kept, nats", metric: kept_information, format: .2f}
      - {label: "Residual, nats", metric: residual_information}
    rows:
      - {label: Fashion-MNIST SDRL, where: {preset: sdrl_fashion_mnist}}
      - {label: Fashion-MNIST CN, where: {preset: cn_fashion_mnist}}
      - {label: CIFAR-10 SDRL, where: {preset: sdrl_cifar10}}
      - {label: CIFAR-10 CN, where: {preset: cn_cifar10}}
      - {label: Transfer SDRL, where: {preset: sdrl_transfer}}
      - {label: Transfer CN, where: {preset: cn_transfer}}
