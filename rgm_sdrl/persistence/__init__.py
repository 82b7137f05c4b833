"""Stored models and results: the format, the classes that it may name, and the migrations from older formats."""
