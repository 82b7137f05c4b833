"""The aligner: it searches for starts, trains RGM from them, selects one pair of maps, and diagnoses it."""
