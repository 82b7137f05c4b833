# A null leaves the choice to the recipe or the constructor.
_target_: rgm_sdrl.SDRL
n_components: 2        # or auto
recipe: ${recipe}
lam: null
dependence: null       # likelihood, dcov, dcor, rv, biased_rv, bounded or r2
reference: null        # gaussian, sphere or uniform
pull: null             # a flow (kl, js, chi2), or direct, which uses the discrepancy
discrepancy: ${discrepancy}
step_size: null
step_milestones: null
max_move: null         # caps a particle's move; false: no cap
particle_steps: null   # the paper's T1
classifier_weight: null
regularize: null
gaussianize: null      # an invertible last step toward N(0, I)
network: ${network}
critic: ${critic}
optimizer: ${optimizer}
critic_optimizer: ${critic_optimizer}
response: null         # classes, numbers or auto
class_weight: null     # balanced
protect: null          # false: identifiers are features, and are stored
standardize: null
augment: null
validation_fraction: null
trainer: ${trainer}
random_state: ${seed}
