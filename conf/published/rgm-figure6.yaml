title: "RGM, Figure 6: the segment and the circle, at λ = 100"
paper: RGM
sweeps:
  - overrides: method=rgm dataset=segment_circle method.lam=1,100,10000
figure: rgm_figure6
