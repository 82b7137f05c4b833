# Ours, and neither paper's. A null leaves the choice to the constructor.
_target_: rgm_sdrl.Posterior
prior: null       # such as {_target_: torch.distributions.LogNormal, loc: 0, scale: 1}; a benchmark brings its own
bounds: null      # in place of a prior: [[low, low], [high, high]]
trials: false     # whether the rows of each x are independent trials, of which an observation may have any number
summaries: null   # such as {_target_: rgm_sdrl.SDRL, n_components: 4}
trainer: ${trainer}
random_state: ${seed}
