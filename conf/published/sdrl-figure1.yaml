title: "SDRL, Figure 1: features of simulated classes during training"
paper: SDRL
sweeps:
  - overrides: method=sdrl dataset=circles,moons,gaussians3d recipe=printed,stable
figure: sdrl_figure1
tables:
  - caption: 5-NN accuracy in percent, on held-out points
    scale: 100
    format: .1f
    columns:
      - {label: circles, where: {dataset: circles}}
      - {label: moons, where: {dataset: moons}}
      - {label: six Gaussians, where: {dataset: gaussians3d}}
    rows:
      - {label: "SDRL, as printed", where: {recipe: printed}, metric: knn_accuracy, gaussian_ks: true}
      - {label: "SDRL, ours (stable)", where: {recipe: stable}, metric: knn_accuracy, gaussian_ks: true}
      - {label: raw points, where: {recipe: stable}, metric: raw_knn_accuracy}
