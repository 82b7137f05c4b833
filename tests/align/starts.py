"""Starts that need no search, for quick tests."""

import torch

from rgm_sdrl import RGMAligner, Trainer
from rgm_sdrl.rgm import MapPair, Start
from rgm_sdrl.training import Adam


class Given(Start):
    def __init__(self, *proposals):
        self.proposals = proposals

    def propose(self, problem, count, seed):
        return self.proposals


def mirror(*signs):
    matrix = torch.diag(torch.tensor(signs, dtype=torch.float32))
    return MapPair.affine(matrix, matrix)


def choosing_among(*proposals, **options):
    """An aligner whose training changes nothing."""
    untrained = {"n_init": 1, "trainer": Trainer(steps=1), "optimizer": Adam(1e-9), "random_state": 0}
    return RGMAligner(init=Given(*proposals), **untrained | options)
