# A verdict is true, partly true, false or untested. {target/table | row | column} quotes a cell of the recorded results.
- paper: RGM
  claim: Between two Gaussians, RGM finds a strong isomorphism.
  verdict: "true"
  evidence: The maps' largest error is {rgm-figure1/2 | value | isomorphism_error}, against a published 0.094.
  targets: [rgm-figure1]
- paper: RGM
  claim: The learnt maps converge at about the rate 1/√n (Theorem 4).
  verdict: "true"
  evidence: >-
    On the Gaussians, 64 times the rows take the error from {rgm-theorem4/1 | error | n = 100} to
    {rgm-theorem4/1 | error | n = 6,400}. The rate alone would divide it by 8. Only linear maps were tested.
  targets: [rgm-theorem4]
- paper: RGM
  claim: RGM bounds the Gromov-Wasserstein distance from above, and is close to it.
  verdict: "true"
  evidence: >-
    Between a segment and a circle their ratio is {rgm-bounds/1 | value | RGM/GW}, which is closer than the
    published 1.515.
  targets: [rgm-table1, rgm-bounds]
- paper: RGM
  claim: The convex relaxation can be solved globally, and lies below the networks' loss.
  verdict: "true"
  evidence: >-
    Two solvers give the published minima. At λ = 100 that is {rgm-table2/1 | total | λ = 100}, where the networks
    reach {rgm-table1/1 | lagrangian | λ = 100}.
  targets: [rgm-table2]
- paper: RGM
  claim: A Gaussian in the plane gives recognizable digits, and Sinkhorn's divergence gives better ones.
  verdict: "true"
  evidence: >-
    Judged by eye. The MMD's samples grow speckled as training goes on. Sinkhorn's are smooth, even in a shortened run.
  targets: [rgm-figure2, rgm-figure9]
- paper: RGM
  claim: B gives each digit its own sector of the plane.
  verdict: partly true
  evidence: >-
    Only with our start and centring; as printed, most of B's units die. With them, the median cost is
    {rgm-bounds/3 | median | cost} (published 0.348), and 5 nearest neighbours (5-NN) tell the digits apart with an
    accuracy of {rgm-bounds/3 | median | 5-NN accuracy}.
  targets: [rgm-figure3, rgm-bounds]
- paper: SDRL
  claim: SDRL predicts better than sliced inverse regression (SIR) and SAVE.
  verdict: partly true
  evidence: >-
    On Model A under the paper's linear judge, the RMSE is {sdrl-table1/1 | SDRL, as printed | A, σ = 0.4} against SIR's
    {sdrl-table1/1 | SIR | A, σ = 0.4}. That judge penalizes SIR for leaving y's curve to it. Under 5-NN, SDRL as printed
    is no better than SIR: {sdrl-table1/2 | SDRL, as printed | A, σ = 0.4} against {sdrl-table1/2 | SIR | A, σ = 0.4}.
    The authors' code is a little better, at {sdrl-table1/2 | SDRL, authors' code | A, σ = 0.4}.
  targets: [sdrl-table1]
- paper: SDRL
  claim: Two features separate simulated classes.
  verdict: "true"
  evidence: >-
    In a shortened run, 5-NN gets {sdrl-figure1/1 | SDRL, as printed | circles}% of the circles right, and
    {sdrl-figure1/1 | raw points | circles}% on the raw points.
  targets: [sdrl-figure1]
- paper: SDRL
  claim: SDRL predicts a song's year better than PCA and least squares (Table 2).
  verdict: untested
  evidence: We could not get all of YearPredictionMSD.
  targets: []
- paper: SDRL
  claim: On images, SDRL is about as accurate as cross-entropy (CN) and dCorAE.
  verdict: partly true
  evidence: >-
    In our reduced runs, the loss as printed diverges or falls far behind:
    {sdrl-table4/1 | d = 16, as printed | Scratch SDRL}% on CIFAR-10, where CN gets
    {sdrl-table4/1 | d = 16, as printed | Scratch CN}%. The authors' code is level with CN on MNIST, about a point behind on Fashion-MNIST, and gets
    {sdrl-table4/1 | d = 16, authors' code | Scratch SDRL}% on CIFAR-10. Our recipe does no better than CN trained alike:
    {sdrl-table4/1 | d = 16, ours (direct) | Scratch SDRL}% against {sdrl-table4/1 | d = 16, ours (direct) | Scratch CN}%.
  targets: [sdrl-table3, sdrl-table4]
- paper: SDRL
  claim: Adding SDRL's loss to cross-entropy raises the accuracy of transfer learning.
  verdict: partly true
  evidence: >-
    On frozen features, SDRL+CN gets {sdrl-table4/1 | d = 16, authors' code | Transfer SDRL+CN}% by the authors' code,
    and CN alone {sdrl-table4/1 | d = 16, as printed | Transfer CN}%. The gain is as small at every d, and
    about as small as the published one. As printed it diverges, and under our recipe CN alone does better.
  targets: [sdrl-table4]
- paper: SDRL
  claim: SDRL's features have a higher distance correlation with the labels than the baselines' have.
  verdict: partly true
  evidence: >-
    In our reduced runs it holds against CN for the authors' code: {sdrl-figure2/1 | SDRL, authors' code | Fashion-MNIST}
    against {sdrl-figure2/1 | CN, as printed | Fashion-MNIST} on Fashion-MNIST, where dCorAE has
    {sdrl-figure2/1 | dCorAE, as printed | Fashion-MNIST}. It fails for the loss as printed, and for our recipe.
  targets: [sdrl-figure2]
- paper: SDRL
  claim: The features are sufficient.
  verdict: partly true
  evidence: >-
    On CIFAR-10, a forest on the pixels adds only {sdrl-images/1 | CIFAR-10: SDRL, authors' code | Residual, nats} nats to
    them. But CN's features keep more about the label: {sdrl-images/1 | CIFAR-10: CN, ours (direct) | Kept, nats} nats, against
    {sdrl-images/1 | CIFAR-10: SDRL, ours (direct) | Kept, nats} for our recipe, in reduced runs.
  targets: [sdrl-images]
- paper: SDRL
  claim: The features are Gaussian, and so independent.
  verdict: "false"
  evidence: >-
    Neither the printed loss nor the authors' code gives Gaussian features. Our recipes come close on the regressions. On
    images they look Gaussian along each direction, but the others still explain
    {sdrl-images/1 | CIFAR-10: SDRL, ours (direct) | Redundancy} of each feature's variance on CIFAR-10.
  targets: [sdrl-table1, sdrl-images]
- paper: SDRL
  claim: The excess risk reaches the minimax rate.
  verdict: untested
  evidence: It is a theorem, for which the paper has no experiment.
  targets: []
