"""Simulation-based inference: p(theta | x) from a simulator without a likelihood. It is ours, not the papers'."""
