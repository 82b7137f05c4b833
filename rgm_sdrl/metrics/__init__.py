"""How features, samples and alignments are judged."""
