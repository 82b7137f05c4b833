title: "SDRL, Table 3: MNIST and Fashion-MNIST"
paper: SDRL
sweeps:
  - overrides: method=sdrl dataset=mnist,fashion_mnist reduced=scratch recipe=authors,direct method.n_components=16,32,64 seed=range(3)
  - overrides: method=dcorae,cn dataset=mnist,fashion_mnist reduced=scratch recipe=printed,direct method.n_components=16,32,64 seed=range(3)
  # As printed, the loss falls far behind on images. So it gets a long run only if recipe=printed asks for it.
  - overrides: method=sdrl dataset=mnist,fashion_mnist reduced=scratch recipe=printed method.n_components=16,32,64 seed=range(3)
    most_budget: quick
    lifted_by: recipe=printed
tables:
  - caption: 5-NN accuracy in percent. The authors' code has no baselines, and no script for Fashion-MNIST.
    metric: knn_accuracy
    scale: 100
    format: .2f
    columns:
      - {label: MNIST SDRL, where: {dataset: mnist, method: sdrl}, gaussian_ks: true}
      - {label: MNIST dCorAE, where: {dataset: mnist, method: dcorae}}
      - {label: MNIST CN, where: {dataset: mnist, method: cn}}
      - {label: Fashion SDRL, where: {dataset: fashion_mnist, method: sdrl}, gaussian_ks: true}
      - {label: Fashion dCorAE, where: {dataset: fashion_mnist, method: dcorae}}
      - {label: Fashion CN, where: {dataset: fashion_mnist, method: cn}}
    rows:
      - {label: d = 16, span: 0, published: ["99.41", "99.58", "99.39", "94.44", "94.18", "94.21"]}
      - {label: "d = 16, as printed", where: {method.n_components: 16, recipe: printed}}
      - {label: "d = 16, authors' code", where: {method.n_components: 16, recipe: authors}, only: &sdrl [MNIST SDRL, Fashion SDRL]}
      - {label: "d = 16, ours (direct)", where: {method.n_components: 16, recipe: direct}}
      - {label: d = 32, span: 0, published: ["99.61", "99.54", "99.45", "94.18", "93.89", "94.41"]}
      - {label: "d = 32, as printed", where: {method.n_components: 32, recipe: printed}}
      - {label: "d = 32, authors' code", where: {method.n_components: 32, recipe: authors}, only: *sdrl}
      - {label: "d = 32, ours (direct)", where: {method.n_components: 32, recipe: direct}}
      - {label: d = 64, span: 0, published: ["99.56", "99.53", "99.49", "94.13", "94.24", "94.38"]}
      - {label: "d = 64, as printed", where: {method.n_components: 64, recipe: printed}}
      - {label: "d = 64, authors' code", where: {method.n_components: 64, recipe: authors}, only: *sdrl}
      - {label: "d = 64, ours (direct)", where: {method.n_components: 64, recipe: direct}}
