title: "RGM, sections E.2 and F.2: GW, its lower bounds, and the RGM/GW ratios"
paper: RGM
sweeps:
  - overrides: method=gw dataset=segment_circle,mnist
  - {experiment: rgm_table1}
  - overrides: method=rgm dataset=mnist preset=rgm_mnist_published seed=range(3)
tables:
  - caption: Segment and circle; the ratios use cost at λ = 10,000
    where: {dataset: segment_circle}
    columns:
      - {label: GW², where: {method: gw}, metric: gw2}
      - {label: FLB², where: {method: gw}, metric: flb2}
      - {label: SLB², where: {method: gw}, metric: slb2}
      - {label: RGM/GW, where: {method.lam: 10000}, derived: root_ratio, arguments: {metric: cost, bound: gw2}}
      - {label: RGM/SLB, where: {method.lam: 10000}, derived: root_ratio, arguments: {metric: cost, bound: slb2}}
    rows:
      - {label: value, published: ["0.171", "0.061", "0.135", "1.515", "1.700"]}
  - caption: MNIST against a Gaussian in the plane, lower bounds on all rows; the paper's are on 2,000
    where: {dataset: mnist, method: gw}
    columns:
      - {label: FLB², metric: flb2}
      - {label: SLB², metric: slb2}
    rows:
      - {label: value, published: ["0.006", "0.148"]}
  - caption: MNIST with MMD; the ratio uses the Lagrangian
    where: {dataset: mnist, method: rgm}
    columns:
      - {label: cost, metric: cost}
      - {label: joint, metric: joint, format: .3e}
      - {label: marginal_x, metric: marginal_x, format: .3e}
      - {label: marginal_y, metric: marginal_y, format: .3e}
      - {label: lagrangian, metric: lagrangian}
      - {label: RGM/SLB, derived: root_ratio, arguments: {metric: lagrangian, bound: slb2}}
      - {label: 5-NN accuracy, metric: knn_accuracy}
    rows:
      - {label: median, average: median}
      - label: mean
        published: ["0.348", "2.192e-03", "8.261e-05", "1.437e-03", "0.719", "2.204", null]
