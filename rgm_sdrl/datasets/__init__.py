"""Data sets. A loader is a function that returns `Clouds` or `Labelled`."""

from rgm_sdrl.datasets.records import Clouds, Labelled

__all__ = ["Clouds", "Labelled"]
