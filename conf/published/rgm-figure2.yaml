title: "RGM, Figure 2: MNIST samples"
paper: RGM
sweeps:
  - overrides: method=rgm dataset=mnist preset=rgm_mnist_published
  - overrides: method=rgm dataset=mnist preset=rgm_mnist_sinkhorn
  - overrides: method=rgm dataset=mnist preset=rgm_mnist
    most_budget: quick
figure: rgm_figure2
