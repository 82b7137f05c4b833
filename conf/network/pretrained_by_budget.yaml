defaults:
  - pretrained
  - _self_

name: ${oc.select:sized.backbone,wide_resnet101_2}
size: ${oc.select:sized.size,224}
