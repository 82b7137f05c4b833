_target_: rgm_sdrl.datasets.images.images
name: mnist
classes: null   # null: all
n: ${oc.select:sized.n,null}
n_test: ${oc.select:sized.n_test,null}
source: auto    # full, sample, or auto: the bundled sample when offline
path: null      # a folder to use in place of RGM_SDRL_DATA
