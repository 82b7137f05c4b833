# submitit, set to requeue a job that is pre-empted or runs out of time.
# A sweep that trains also asks for `gres: gpu:1`, unless it makes its own request or has trainer.device=cpu.
defaults:
  - submitit_slurm

timeout_min: 240
max_num_timeout: 100
cpus_per_task: 2
