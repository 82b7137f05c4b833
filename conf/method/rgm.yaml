# A null leaves the choice to the constructor.
_target_: rgm_sdrl.RGMAligner   # RGMSampler, where the data set is one cloud
model: null                      # the sampler only: auto, flow or networks
n_components: null               # the sampler only
lam: null
lam_joint: null
lam_x: null
lam_y: null
cost: ${cost}
cost_y: ${cost_y}
discrepancy: ${discrepancy}
network: ${network}
network_back: ${network_back}
optimizer: ${optimizer}
n_init: null
init: null
scale: null
preprocess: null                 # the aligner only: auto, none, rows, counts or geodesic; or a pair
unbalanced: null                 # the aligner only: let rows go without a counterpart
lam_cycle: null                  # ours: the weight of a round trip
protect: null                    # the sampler only: false for public data, or {column: true or false}
rules: null                      # the sampler only: such as ["end >= start"]
condition_on: null               # the sampler only: columns that sample can be given at no cost
terms: null                      # a list of your own: see docs/extending.md
trainer: ${trainer}
random_state: ${seed}
