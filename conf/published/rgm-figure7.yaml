title: "RGM, Figure 7: training on the segment and the circle"
paper: RGM
sweeps:
  - overrides: method=rgm dataset=segment_circle method.lam=1,100,10000
figure: rgm_figure7
