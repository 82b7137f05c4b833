_target_: rgm_sdrl.datasets.images.images
name: fashion_mnist
classes: null   # null: all
n: ${oc.select:sized.n,null}
n_test: ${oc.select:sized.n_test,null}
source: full
path: null      # a folder to use in place of RGM_SDRL_DATA
