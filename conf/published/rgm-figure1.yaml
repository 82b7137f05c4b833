title: "RGM, Figure 1: two isomorphic Gaussians"
paper: RGM
sweeps:
  - overrides: method=rgm dataset=gaussian seed=range(5)
figure: rgm_figure1
tables:
  - caption: The learnt linear maps; the figure shows the first seed
    derived: product_entry
    columns:
      - {label: "entry 1,1", arguments: {entry: [0, 0]}}
      - {label: "entry 1,2", arguments: {entry: [0, 1]}}
      - {label: "entry 2,1", arguments: {entry: [1, 0]}}
      - {label: "entry 2,2", arguments: {entry: [1, 1]}}
    rows:
      - {label: FF', arguments: {product: 0}, published: ["1.035", "0.751", "0.751", "1.094"]}
      - {label: BSB', arguments: {product: 1}, published: ["0.940", "0.001", "0.001", "0.944"]}
      - {label: FB, arguments: {product: 2}, published: ["0.966", "0.029", "-0.020", "1.029"]}
  - caption: The largest error among those entries
    columns:
      - {label: isomorphism_error, metric: isomorphism_error}
    rows:
      - {label: value, published: ["0.094"]}
