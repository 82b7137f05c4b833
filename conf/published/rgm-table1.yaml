title: "RGM, Table 1: the Lagrangian between a segment and a circle"
paper: RGM
sweeps:
  - {experiment: rgm_table1}
tables:
  - caption: Minimum of the Lagrangian over neural maps
    where: {method: rgm}
    columns:
      - {label: λ = 1, where: {method.lam: 1}}
      - {label: λ = 100, where: {method.lam: 100}}
      - {label: "λ = 10,000", where: {method.lam: 10000}}
    rows:
      - {label: cost, metric: cost, published: ["0.136", "0.386", "0.390"]}
      - {label: joint, metric: joint, format: .3e, published: ["3.366e-02", "1.034e-03", "9.550e-04"]}
      - {label: marginal_x, metric: marginal_x, format: .3e, published: ["1.716e-03", "5.758e-05", "7.379e-05"]}
      - {label: marginal_y, metric: marginal_y, format: .3e, published: ["3.327e-02", "2.689e-04", "2.698e-04"]}
      - {label: lagrangian, metric: lagrangian, published: ["0.205", "0.522", "13.377"]}
