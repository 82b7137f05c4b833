title: "Not from either paper: our posterior on seven tasks of sbibm (Lueckmann et al. 2021)"
sweeps:
  - overrides: >-
      method=posterior dataset.c2st=sbibm
      dataset=two_moons,gaussian_mixture,gaussian_linear_uniform,slcp,slcp_distractors,bernoulli_glm_raw,sir
tables:
  - caption: C2ST by sbibm's own classifier, from 10,000 simulations; 0.5 is ideal. The published ones are means of ten observations
    metric: c2st
    columns:
      - {label: two_moons, where: {dataset: two_moons}}
      - {label: gaussian_mixture, where: {dataset: gaussian_mixture}}
      - {label: gaussian_linear_uniform, where: {dataset: gaussian_linear_uniform}}
      - {label: slcp, where: {dataset: slcp}}
      - {label: slcp_distractors, where: {dataset: slcp_distractors}}
      - {label: bernoulli_glm_raw, where: {dataset: bernoulli_glm_raw}}
      - {label: sir, where: {dataset: sir}}
    rows:
      - {label: Ours}
      - {label: NPE, span: 0, published: ["0.606", "0.615", "0.553", "0.901", "0.970", "0.765", "0.680"]}
      - {label: The best of sbibm, span: 0, published: ["0.554", "0.551", "0.527", "0.713", "0.931", "0.658", "0.561"]}
      - {label: NPE-PFN, span: 0, published: ["0.632", "0.679", "0.544", "0.865", null, "0.683", "0.537"]}
