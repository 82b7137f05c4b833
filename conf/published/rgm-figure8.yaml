title: "RGM, Figure 8: training on the Gaussians and on MNIST"
sweeps:
  - {experiment: rgm_gaussian}
  - {experiment: rgm_mnist}
figure: rgm_figure8
