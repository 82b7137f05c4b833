"""The one training loop, and what it drives."""

from rgm_sdrl.training.optimizers import SGD, Adam, AdamW
from rgm_sdrl.training.trainer import Trainer

__all__ = ["SGD", "Adam", "AdamW", "Trainer"]
