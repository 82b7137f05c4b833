defaults:
  - sdrl
  - _self_

classifier_weight: 1.0
response: classes
