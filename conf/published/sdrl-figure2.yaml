title: "SDRL, Figure 2: distance correlation of features and labels"
sweeps:
  - overrides: method=sdrl,dcorae,cn dataset=fashion_mnist,cifar10 recipe=authors method.n_components=16,32,64 budgets.quick.steps=1000
  - overrides: method=sdrl,cn dataset=fashion_mnist,cifar10 method.n_components=16,32,64 budgets.quick.steps=1000
  - overrides: method=sdrl,sdrl_cn dataset=cifar10 preset=sdrl_transfer recipe=authors,direct method.n_components=16,32,64
  - overrides: method=cn dataset=cifar10 preset=cn_transfer recipe=authors,direct method.n_components=16,32,64
figure: sdrl_figure2
