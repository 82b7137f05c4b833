title: "RGM, Figure 2: MNIST samples"
sweeps:
  - {experiment: rgm_mnist}
  - {experiment: rgm_mnist_sinkhorn, paper_needs_gpu: true}
  - {experiment: rgm_mnist_ours, most_budget: quick}
figure: rgm_figure2
