title: "RGM, Table 2: the convex relaxation"
paper: RGM
sweeps:
  - overrides: method=convex dataset=segment_circle method.lam=1,100,10000 method.solver=structured
  - {experiment: rgm_table2_cvxpy}
tables:
  - caption: Minimum of (E.2), by the structured solver
    where: {method.solver: structured}
    columns: &lambdas
      - {label: λ = 1, where: {method.lam: 1}}
      - {label: λ = 100, where: {method.lam: 100}}
      - {label: "λ = 10,000", where: {method.lam: 10000}}
    rows: &terms
      - {label: cost, metric: cost, published: ["0.044", "0.106", "0.108"]}
      - {label: joint, metric: joint, format: .3e, published: ["0.011", "4.521e-06", "6.369e-10"]}
      - {label: marginal_x, metric: marginal_x, format: .3e, published: ["0.012", "2.592e-06", "2.626e-12"]}
      - {label: marginal_y, metric: marginal_y, format: .3e, published: ["0.001", "1.050e-07", "2.461e-10"]}
      - {label: total, metric: lagrangian, published: ["0.068", "0.107", "0.108"]}
      - {label: seconds, derived: fit_seconds, format: .3g}
  - caption: Minimum of (E.2), by CVXPY as in the paper
    where: {method.solver: cvxpy}
    columns: *lambdas
    rows: *terms
