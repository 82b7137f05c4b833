title: "SDRL, Table 4: CIFAR-10, from scratch and by transfer"
paper: SDRL
sweeps:
  - overrides: method=sdrl dataset=cifar10 preset=sdrl_cifar10 reduced=scratch recipe=authors,direct method.n_components=16,32,64 seed=range(3)
  - overrides: method=dcorae,cn dataset=cifar10 preset=cn_cifar10 reduced=scratch recipe=printed,direct method.n_components=16,32,64 seed=range(3)
  - overrides: method=sdrl,sdrl_cn dataset=cifar10 preset=sdrl_transfer reduced=transfer recipe=authors,direct method.n_components=16,32,64 seed=range(3)
  - overrides: method=cn dataset=cifar10 preset=cn_transfer reduced=transfer recipe=printed,direct method.n_components=16,32,64 seed=range(3)
  # As printed, the loss falls far behind on images. So it gets a long run only if recipe=printed asks for it.
  - overrides: method=sdrl dataset=cifar10 preset=sdrl_cifar10 reduced=scratch recipe=printed method.n_components=16,32,64 seed=range(3)
    most_budget: quick
    lifted_by: recipe=printed
  - overrides: method=sdrl,sdrl_cn dataset=cifar10 preset=sdrl_transfer reduced=transfer recipe=printed method.n_components=16,32,64 seed=range(3)
    most_budget: quick
    lifted_by: recipe=printed
tables:
  - caption: 5-NN accuracy in percent. The authors' code has no baselines, and no script for CIFAR-10.
    metric: knn_accuracy
    scale: 100
    format: .2f
    columns:
      - {label: Scratch SDRL, where: {method: sdrl, preset: sdrl_cifar10}, gaussian_ks: true}
      - {label: Scratch dCorAE, where: {method: dcorae, preset: cn_cifar10}}
      - {label: Scratch CN, where: {method: cn, preset: cn_cifar10}}
      - {label: Transfer SDRL, where: {method: sdrl, preset: sdrl_transfer}, gaussian_ks: true}
      - {label: Transfer CN, where: {method: cn, preset: cn_transfer}}
      - {label: Transfer SDRL+CN, where: {method: sdrl_cn, preset: sdrl_transfer}, gaussian_ks: true}
    rows:
      - {label: d = 16, span: 0, published: ["94.29", "94.15", "94.21", "97.52", "97.44", "97.68"]}
      - {label: "d = 16, as printed", where: {method.n_components: 16, recipe: printed}}
      - {label: "d = 16, authors' code", where: {method.n_components: 16, recipe: authors}, only: &sdrl [Scratch SDRL, Transfer SDRL, Transfer SDRL+CN]}
      - {label: "d = 16, ours (direct)", where: {method.n_components: 16, recipe: direct}}
      - {label: d = 32, span: 0, published: ["94.58", "94.18", "94.92", "97.33", "97.79", "97.96"]}
      - {label: "d = 32, as printed", where: {method.n_components: 32, recipe: printed}}
      - {label: "d = 32, authors' code", where: {method.n_components: 32, recipe: authors}, only: *sdrl}
      - {label: "d = 32, ours (direct)", where: {method.n_components: 32, recipe: direct}}
      - {label: d = 64, span: 0, published: ["94.46", "94.66", "95.09", "97.49", "97.90", "97.91"]}
      - {label: "d = 64, as printed", where: {method.n_components: 64, recipe: printed}}
      - {label: "d = 64, authors' code", where: {method.n_components: 64, recipe: authors}, only: *sdrl}
      - {label: "d = 64, ours (direct)", where: {method.n_components: 64, recipe: direct}}
