_target_: rgm_sdrl.datasets.user.table
path: null
target: null         # a name, a number from 1 (or -1), or a list of them
target_file: null    # a table that holds the target, if the data do not
categorical: null    # numeric columns to take as categories
numeric_only: false
test_fraction: 0.2
seed: ${seed}
id: auto             # columns that name the rows; null for none
group: auto          # a column whose rows are held out together, as a person's must be; null for none
ignore: null
drop_invalid: false  # drop rows with an empty or unreadable cell
# How to read a file, where it leaves doubt.
separator: null      # tab, space, or a quoted character
decimal: null        # point or comma
header: null
header_rows: null    # 2 if a row of units or questions follows the names
skip_rows: null
encoding: null       # null: UTF-8
sheet: null
skip_footer: null    # rows of totals or notes below the table
day_first: null      # for dates such as 01/02/2024
transpose: null      # true if each column is a sample, as in a table of genes by cells
