title: "RGM, Figure 6: the segment and the circle, at λ = 100"
sweeps:
  - {experiment: rgm_segment_circle}
figure: rgm_figure6
