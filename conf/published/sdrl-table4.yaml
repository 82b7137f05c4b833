title: "SDRL, Table 4: transfer learning on CIFAR-10"
sweeps:
  - overrides: method=sdrl,sdrl_cn dataset=cifar10 preset=sdrl_transfer recipe=authors,direct method.n_components=16,32,64
  - overrides: method=cn dataset=cifar10 preset=cn_transfer recipe=authors,direct method.n_components=16,32,64
tables:
  - caption: "CIFAR-10 from a pretrained backbone: 5-NN accuracy in percent"
    where: {dataset: cifar10}
    metric: knn_accuracy
    scale: 100
    format: .2f
    columns:
      - {label: d = 16, where: {method.n_components: 16}}
      - {label: d = 32, where: {method.n_components: 32}}
      - {label: d = 64, where: {method.n_components: 64}}
    rows:
      - {label: SDRL (authors), where: {method: sdrl, recipe: authors}, gaussian_ks: true, published: ["97.52", "97.33", "97.49"]}
      - {label: CN, where: {method: cn, recipe: authors}, published: ["97.44", "97.79", "97.90"]}
      - {label: SDRL+CN (authors), where: {method: sdrl_cn, recipe: authors}, gaussian_ks: true, published: ["97.68", "97.96", "97.91"]}
      - {label: "SDRL (direct, our set-up)", where: {method: sdrl, recipe: direct}, gaussian_ks: true}
      - {label: CN (our set-up), where: {method: cn, recipe: direct}, gaussian_ks: true}
      - {label: "SDRL+CN (direct, our set-up)", where: {method: sdrl_cn, recipe: direct}, gaussian_ks: true}
