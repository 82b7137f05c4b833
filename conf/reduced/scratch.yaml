# @package _global_
# Ours: SDRL's Tables 3 and 4 at a size that two cores can finish. It is the same for every method.
# It changes `budget=quick` and `budget=smoke` alone, so `budget=paper` stays as printed.
budgets:
  quick: &reduced
    note: "reduced set-up: no augmentation, and Adam at 0.001 under the published recipes"
    steps: 1000
    statistic_rows: 2000
    network: {_target_: rgm_sdrl.networks.ConvNet, depth: null, growth: null}
    method: {augment: false}
    recipes:
      # The paper's SGD at 0.1 is for a run of 300 epochs. This is its optimizer for MNIST.
      printed: &published
        optimizer: {_target_: rgm_sdrl.training.Adam, lr: 0.001, weight_decay: 1.0e-4, schedule: constant,
                    momentum: null, milestones: null, decay: null}
      authors: *published
  smoke:
    <<: *reduced
    steps: 3
