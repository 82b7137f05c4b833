"""The sampler: a thin front over a normalizing flow (ours) or the two networks of the RGM paper."""
