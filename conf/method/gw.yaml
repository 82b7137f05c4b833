# A null leaves the choice to the constructor.
_target_: rgm_sdrl.rgm.gromov.GromovWasserstein
cost: ${cost}
cost_y: ${cost_y}
solver: auto   # pot, bounds, or auto: the bounds alone above 500 rows
n_init: null
max_rows: null
scale: null
random_state: ${seed}
