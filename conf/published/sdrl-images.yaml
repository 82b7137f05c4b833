title: "Ours, for SDRL's title: whether the features of images are sufficient, Gaussian and independent"
ours: true
paper: SDRL
# These are runs of Tables 3 and 4.
sweeps:
  - overrides: method=sdrl dataset=fashion_mnist reduced=scratch recipe=authors,direct method.n_components=16 seed=range(3)
  - overrides: method=cn dataset=fashion_mnist reduced=scratch recipe=direct method.n_components=16 seed=range(3)
  - overrides: method=sdrl dataset=cifar10 preset=sdrl_cifar10 reduced=scratch recipe=authors,direct method.n_components=16 seed=range(3)
  - overrides: method=cn dataset=cifar10 preset=cn_cifar10 reduced=scratch recipe=direct method.n_components=16 seed=range(3)
  - overrides: method=sdrl dataset=cifar10 preset=sdrl_transfer reduced=transfer recipe=authors,direct method.n_components=16 seed=range(3)
  - overrides: method=cn dataset=cifar10 preset=cn_transfer reduced=transfer recipe=direct method.n_components=16 seed=range(3)
tables:
  - caption: Held-out images, at d = 16
    columns:
      - {label: KS, metric: gaussian_ks, format: .2f}
      - {label: Redundancy, metric: redundancy, format: .2f}
      - {label: "Kept, nats", metric: kept_information, format: .2f}
      - {label: "Residual, nats", metric: residual_information}
    rows:
      - {label: "Fashion-MNIST: SDRL, authors' code", where: {dataset: fashion_mnist, method: sdrl, recipe: authors}}
      - {label: "Fashion-MNIST: SDRL, ours (direct)", where: {dataset: fashion_mnist, method: sdrl, recipe: direct}}
      - {label: "Fashion-MNIST: CN, ours (direct)", where: {dataset: fashion_mnist, method: cn, recipe: direct}}
      - {label: "CIFAR-10: SDRL, authors' code", where: {dataset: cifar10, reduced: scratch, method: sdrl, recipe: authors}}
      - {label: "CIFAR-10: SDRL, ours (direct)", where: {dataset: cifar10, reduced: scratch, method: sdrl, recipe: direct}}
      - {label: "CIFAR-10: CN, ours (direct)", where: {dataset: cifar10, reduced: scratch, method: cn, recipe: direct}}
      - {label: "Transfer: SDRL, authors' code", where: {dataset: cifar10, reduced: transfer, method: sdrl, recipe: authors}}
      - {label: "Transfer: SDRL, ours (direct)", where: {dataset: cifar10, reduced: transfer, method: sdrl, recipe: direct}}
      - {label: "Transfer: CN, ours (direct)", where: {dataset: cifar10, reduced: transfer, method: cn, recipe: direct}}
