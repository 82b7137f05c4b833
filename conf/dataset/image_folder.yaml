_target_: rgm_sdrl.datasets.image_folders.image_folder
path: null            # a folder with a folder for each class, or with train/ and test/ that have them
train: null           # the folder in path that holds the training classes, if it is not found; . for path itself
test: null            # and that of the test classes
size: 32              # pixels a side, unless all images have one shape that is no larger
test_fraction: 0.2    # unless there is a test/
drop_invalid: false   # leave out images that cannot be read
seed: ${seed}
