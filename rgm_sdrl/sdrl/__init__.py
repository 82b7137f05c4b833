"""Sufficient and disentangled representation learning (see also arXiv:2006.05865)."""
