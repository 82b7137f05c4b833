"""Ours: what is fitted on top of finished features. It Gaussianizes them, and predicts y from them."""
