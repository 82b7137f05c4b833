# A null leaves the choice to the constructor.
_target_: rgm_sdrl.ConvexRGM
lam: null
lam_joint: null
lam_x: null
lam_y: null
cost: ${cost}
cost_y: ${cost_y}
solver: structured   # or cvxpy
ridge: null
scale: null
