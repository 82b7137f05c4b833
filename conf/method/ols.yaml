_target_: rgm_sdrl.baselines.linear.OLS
response: auto
