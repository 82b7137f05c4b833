title: "RGM, Figure 3: the MNIST embedding"
paper: RGM
sweeps:
  - overrides: method=rgm dataset=mnist preset=rgm_mnist_published
  - overrides: method=rgm dataset=mnist preset=rgm_mnist
    most_budget: quick
figure: rgm_figure3
