title: "RGM, Figure 7: training on the segment and the circle"
sweeps:
  - {experiment: rgm_segment_circle}
figure: rgm_figure7
