# The optimizer of the preset's set-up for this recipe or budget.
_target_: rgm_sdrl.training.${oc.select:set_up.optimizer,Adam}
lr: ${oc.select:set_up.lr,null}
weight_decay: ${oc.select:set_up.weight_decay,0.0}
schedule: ${oc.select:set_up.schedule,null}
milestones: ${oc.select:set_up.milestones,[]}
decay: ${oc.select:set_up.decay,0.5}
momentum: 0.9
