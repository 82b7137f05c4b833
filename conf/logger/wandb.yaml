name: wandb
project: rgm-sdrl
entity: null
group: null   # null: the sweep's folder name
mode: null    # null: wandb's own setting, such as WANDB_MODE=offline
