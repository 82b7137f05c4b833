title: "RGM, Figure 9: MNIST samples during training"
sweeps:
  - {experiment: rgm_mnist}
figure: rgm_figure9
