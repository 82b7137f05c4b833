title: "RGM, Figure 8: training on the Gaussians and on MNIST"
paper: RGM
sweeps:
  - overrides: method=rgm dataset=gaussian seed=range(5)
  - overrides: method=rgm dataset=mnist preset=rgm_mnist_published
figure: rgm_figure8
