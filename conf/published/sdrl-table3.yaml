title: "SDRL, Table 3: image classification"
sweeps:
  - overrides: method=sdrl,dcorae,cn dataset=mnist recipe=authors method.n_components=16,32,64 budgets.quick.steps=1000
  - overrides: method=sdrl,dcorae,cn dataset=fashion_mnist,cifar10 recipe=authors method.n_components=16,32,64 budgets.quick.steps=1000
  - overrides: method=sdrl,cn dataset=mnist,fashion_mnist,cifar10 method.n_components=16,32,64 budgets.quick.steps=1000
tables:
  - caption: "MNIST: 5-NN accuracy in percent"
    where: {dataset: mnist}
    metric: knn_accuracy
    scale: 100
    format: .2f
    columns:
      - {label: d = 16, where: {method.n_components: 16}}
      - {label: d = 32, where: {method.n_components: 32}}
      - {label: d = 64, where: {method.n_components: 64}}
    rows:
      - {label: SDRL (authors), where: {method: sdrl, recipe: authors}, gaussian_ks: true, published: ["99.41", "99.61", "99.56"]}
      - {label: dCorAE, where: {method: dcorae, recipe: authors}, published: ["99.58", "99.54", "99.53"]}
      - {label: CN, where: {method: cn, recipe: authors}, published: ["99.39", "99.45", "99.49"]}
      - {label: "SDRL (direct, our set-up)", where: {method: sdrl, recipe: direct}, gaussian_ks: true}
      - {label: CN (our set-up), where: {method: cn, recipe: direct}, gaussian_ks: true}
  - caption: "Fashion-MNIST: 5-NN accuracy in percent"
    where: {dataset: fashion_mnist}
    metric: knn_accuracy
    scale: 100
    format: .2f
    columns:
      - {label: d = 16, where: {method.n_components: 16}}
      - {label: d = 32, where: {method.n_components: 32}}
      - {label: d = 64, where: {method.n_components: 64}}
    rows:
      - {label: SDRL (authors), where: {method: sdrl, recipe: authors}, gaussian_ks: true, published: ["94.44", "94.18", "94.13"]}
      - {label: dCorAE, where: {method: dcorae, recipe: authors}, published: ["94.18", "93.89", "94.24"]}
      - {label: CN, where: {method: cn, recipe: authors}, published: ["94.21", "94.41", "94.38"]}
      - {label: "SDRL (direct, our set-up)", where: {method: sdrl, recipe: direct}, gaussian_ks: true}
      - {label: CN (our set-up), where: {method: cn, recipe: direct}, gaussian_ks: true}
  - caption: "CIFAR-10: 5-NN accuracy in percent"
    where: {dataset: cifar10}
    metric: knn_accuracy
    scale: 100
    format: .2f
    columns:
      - {label: d = 16, where: {method.n_components: 16}}
      - {label: d = 32, where: {method.n_components: 32}}
      - {label: d = 64, where: {method.n_components: 64}}
    rows:
      - {label: SDRL (authors), where: {method: sdrl, recipe: authors}, gaussian_ks: true, published: ["94.29", "94.58", "94.46"]}
      - {label: dCorAE, where: {method: dcorae, recipe: authors}, published: ["94.15", "94.18", "94.66"]}
      - {label: CN, where: {method: cn, recipe: authors}, published: ["94.21", "94.92", "95.09"]}
      - {label: "SDRL (direct, our set-up)", where: {method: sdrl, recipe: direct}, gaussian_ks: true}
      - {label: CN (our set-up), where: {method: cn, recipe: direct}, gaussian_ks: true}
