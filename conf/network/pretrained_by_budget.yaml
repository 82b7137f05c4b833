defaults:
  - pretrained
  - _self_

name: ${oc.select:sized.backbone,wide_resnet101_2}
size: ${oc.select:sized.size,224}
head: ${oc.select:set_up.head,null}
backbone_rate: ${oc.select:set_up.backbone_rate,null}
