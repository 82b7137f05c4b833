_target_: rgm_sdrl.networks.Pretrained
name: wide_resnet101_2   # any of timm's
size: 224
head_width: 20
download: true
head: null               # spinal, or mlp
backbone_rate: null      # below 1: the head trains first, then the backbone at this share of its rate, with fixed statistics
