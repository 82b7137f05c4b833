title: "SDRL, Figure 2: distance correlation of features and labels"
paper: SDRL
# These are runs of Tables 3 and 4.
sweeps:
  - overrides: method=sdrl dataset=fashion_mnist reduced=scratch recipe=authors,direct method.n_components=16,32,64 seed=range(3)
  - overrides: method=dcorae,cn dataset=fashion_mnist reduced=scratch recipe=printed,direct method.n_components=16,32,64 seed=range(3)
  - overrides: method=sdrl dataset=cifar10 preset=sdrl_cifar10 reduced=scratch recipe=authors,direct method.n_components=16,32,64 seed=range(3)
  - overrides: method=dcorae,cn dataset=cifar10 preset=cn_cifar10 reduced=scratch recipe=printed,direct method.n_components=16,32,64 seed=range(3)
  - overrides: method=sdrl,sdrl_cn dataset=cifar10 preset=sdrl_transfer reduced=transfer recipe=authors,direct method.n_components=16,32,64 seed=range(3)
  - overrides: method=cn dataset=cifar10 preset=cn_transfer reduced=transfer recipe=printed,direct method.n_components=16,32,64 seed=range(3)
  - overrides: method=sdrl dataset=fashion_mnist reduced=scratch recipe=printed method.n_components=16,32,64 seed=range(3)
    most_budget: quick
    lifted_by: recipe=printed
  - overrides: method=sdrl dataset=cifar10 preset=sdrl_cifar10 reduced=scratch recipe=printed method.n_components=16,32,64 seed=range(3)
    most_budget: quick
    lifted_by: recipe=printed
  - overrides: method=sdrl,sdrl_cn dataset=cifar10 preset=sdrl_transfer reduced=transfer recipe=printed method.n_components=16,32,64 seed=range(3)
    most_budget: quick
    lifted_by: recipe=printed
figure: sdrl_figure2
tables:
  - caption: Squared distance correlation on test images, at d = 16
    metric: dcor
    format: .2f
    where: {method.n_components: 16}
    columns:
      - {label: Fashion-MNIST, where: {dataset: fashion_mnist}}
      - {label: CIFAR-10, where: {dataset: cifar10, reduced: scratch}}
      - {label: Transfer, where: {dataset: cifar10, reduced: transfer}}
    rows:
      - {label: "SDRL, as printed", where: {method: sdrl, recipe: printed}}
      - {label: "SDRL, authors' code", where: {method: sdrl, recipe: authors}}
      - {label: "SDRL+CN, authors' code", where: {method: sdrl_cn, recipe: authors}, only: [Transfer]}
      - {label: "dCorAE, as printed", where: {method: dcorae, recipe: printed}, span: 2}
      - {label: "CN, as printed", where: {method: cn, recipe: printed}}
      - {label: "SDRL, ours (direct)", where: {method: sdrl, recipe: direct}}
      - {label: "CN, ours (direct)", where: {method: cn, recipe: direct}}
