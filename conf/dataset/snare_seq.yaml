_target_: rgm_sdrl.datasets.benchmarks.snare_seq
path: null        # a local folder with SCOT's files
held_out: false   # train on disjoint cells, and score on others
seed: ${seed}
