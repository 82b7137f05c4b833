# The inverse of dataset=gaussian's covariance, [[1, 0.7], [0.7, 1]].
_target_: rgm_sdrl.measures.Bilinear
matrix:
  - [1.9607843137254901, -1.372549019607843]
  - [-1.372549019607843, 1.9607843137254901]
standardize: false
