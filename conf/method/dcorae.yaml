# A null leaves the choice to the constructor.
_target_: rgm_sdrl.baselines.neural.DCorAE
n_components: 2
lam: null
network: ${network}
optimizer: ${optimizer}
response: null
augment: null
trainer: ${trainer}
random_state: ${seed}
