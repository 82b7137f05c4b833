_target_: rgm_sdrl.datasets.pairs.pair
x: null
y: null
pairs: null          # known pairs, as ids, or as rows from 0 without ids: [[0,12],[7,3]]; or names, for every common id
shared: null         # columns that measure the same thing: [[CD4,adt_CD4]]; names, for every common name; false, for none
weight_x: null       # a column of sample weights
weight_y: null
partners: null       # for scoring only: rows, or id
label: null          # a column of either file or both, for figures, scores and rgm-sdrl match
use_labels: null     # true: the labels guide training too
matrix: null         # of .h5ad files: raw, a name in obsm or layers, or one for each file; null: X
form: null           # for graphs: edges, adjacency or distances. A mesh, GraphML, GML and GEXF need none.
edge_columns: null   # of a list of edges: [from,to] or [from,to,weight], by name or number; or such a list for each file
features_x: null     # of a graph: a table with a row for each node, which its first column names
features_y: null
lengths: null        # true: the weights of edges are lengths, not strengths
id: auto             # columns that name the rows; null for none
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
