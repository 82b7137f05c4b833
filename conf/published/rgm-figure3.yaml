title: "RGM, Figure 3: the MNIST embedding"
sweeps:
  - {experiment: rgm_mnist}
  - {experiment: rgm_mnist_ours, most_budget: quick}
figure: rgm_figure3
