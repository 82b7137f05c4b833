title: "RGM, Figure 9: MNIST samples during training"
paper: RGM
sweeps:
  - overrides: method=rgm dataset=mnist preset=rgm_mnist_published
figure: rgm_figure9
