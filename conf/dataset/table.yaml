_target_: rgm_sdrl.datasets.user.table
path: null
target: null         # a name, a number from 1 (or -1), or a list of them
categorical: null    # numeric columns to take as categories
numeric_only: false
test_fraction: 0.2
seed: ${seed}
id: auto             # columns that name the rows; null for none
ignore: null
drop_invalid: false  # drop rows with an empty or stray cell
# How to read a file, where it leaves doubt.
separator: null      # tab, space, or a quoted character
decimal: null        # point or comma
header: null
skip_rows: null
encoding: null       # null: UTF-8
sheet: null
