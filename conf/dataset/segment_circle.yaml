_target_: rgm_sdrl.datasets.simulated.segment_circle
n: 30
geometry: published   # or described: the diagonal of the paper's text
