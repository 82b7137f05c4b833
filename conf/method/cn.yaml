# A null leaves the choice to the constructor.
_target_: rgm_sdrl.baselines.neural.CrossEntropyNetwork
n_components: 2
network: ${network}
optimizer: ${optimizer}
response: null
augment: null
trainer: ${trainer}
random_state: ${seed}
