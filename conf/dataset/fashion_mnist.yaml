_target_: rgm_sdrl.datasets.images.images
name: fashion_mnist
classes: null   # null: all
n: null         # null: the budget's, or all
n_test: null    # null: the budget's, or all
source: full
path: null      # a folder to use in place of RGM_SDRL_DATA
backbone: null  # a name in timm: its frozen features stand in for the images
backbone_size: null
