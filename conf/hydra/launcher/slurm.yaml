# submitit, set to requeue a job that is pre-empted or runs out of time.
defaults:
  - submitit_slurm

timeout_min: 240
max_num_timeout: 100
cpus_per_task: 2
