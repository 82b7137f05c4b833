title: "RGM, Figure 3: the MNIST embedding"
sweeps:
  - {experiment: rgm_mnist}
figure: rgm_figure3
