_target_: rgm_sdrl.networks.Pretrained
name: wide_resnet101_2   # any of timm's
size: 224
head_width: 20
download: true
