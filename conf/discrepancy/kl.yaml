# Goes with network=flow.
_target_: rgm_sdrl.measures.KL
