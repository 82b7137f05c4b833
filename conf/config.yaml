# The preset of the chosen method and data set lists the component groups, such as cost and network.
defaults:
  - _self_
  - method: rgm
  - dataset: gaussian
  - logger: none
  - preset: ${method}_${dataset}
  - reduced: null
  - experiment: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

seed: 0
budget: quick           # smoke, quick or paper
recipe: direct          # SDRL's: printed, stable, authors or direct
compare: false          # also score simple baselines on the same rows
report_target: null     # the column that a sampler's report predicts; null: the last
statistic_rows: null    # the rows behind SDRL's dcor and information (null: 10,000), or a sampler's terms (20,000)
force: false            # move a finished run aside, and run it anew
output_root: outputs
checkpoint_seconds: 60

trainer:
  _target_: rgm_sdrl.Trainer
  steps: null           # wins over epochs; with neither, the budget decides
  epochs: null
  batch_size: null
  device: auto          # auto, cpu, cuda, cuda:N or mps
  compile: auto
  precision: auto       # auto, float32 or bfloat16
  progress: true
  snapshots: []         # fractions of the run

# A preset writes these, and they fill the nulls of the run's config: see README.md.
settings: {}
recipes: {}
budgets:
  smoke: {steps: 20}
  quick: {}
  paper: {}
# Results that fall short of this, or of `budgets.paper`, are labelled.
paper_network: {}

hydra:
  output_subdir: null
  run:
    dir: ${output_root}
  sweep:
    dir: ${output_root}/sweeps/${now:%Y%m%d-%H%M%S-%f}
    subdir: ${hydra.job.num}
  callbacks:
    sweep_folder:
      _target_: rgm_sdrl.experiments.launch.SweepFolder
