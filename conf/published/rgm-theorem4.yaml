title: "Ours, for RGM's Theorem 4: the error against the number of rows, on the Gaussians"
ours: true
paper: RGM
sweeps:
  - overrides: method=rgm dataset=gaussian dataset.n=100,400,1600,6400 seed=range(5)
figure: rgm_theorem4
tables:
  - caption: The largest error among the entries of FF', BSB' and FB
    columns:
      - {label: n = 100, where: {dataset.n: 100}}
      - {label: n = 400, where: {dataset.n: 400}}
      - {label: "n = 1,600", where: {dataset.n: 1600}}
      - {label: "n = 6,400", where: {dataset.n: 6400}}
    rows:
      - {label: error, metric: isomorphism_error}
      - {label: error x √n, derived: times_root_n, arguments: {metric: isomorphism_error}, format: .2f}
