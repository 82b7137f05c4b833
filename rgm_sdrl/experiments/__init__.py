"""Runs a config, evaluates it, tracks it, and reports on it."""
