title: "SDRL, Figure 2: distance correlation of features and labels"
sweeps:
  - {experiment: sdrl_densenet100}
  - {experiment: sdrl_images_ours}
  - {experiment: sdrl_transfer}
  - {experiment: cn_transfer}
figure: sdrl_figure2
