"""The alignments that lost narrowly, kept so that a carried label's confidence can fall where they disagree."""

from dataclasses import dataclass

import numpy as np
import torch

from rgm_sdrl.align.agreement import DIFFERENT, Score, Scorer
from rgm_sdrl.networks.base import Network
from rgm_sdrl.rgm import MapPair

_MOST_RIVALS = 4
#: A rival's weight, beside the kept alignment's 1, falls by a factor of e with each such lead over it.
_LEAD_SCALE = 0.15
_LEAST_WEIGHT = 0.02
#: The entries of a rival's linear map, which a saved model holds.
_MOST_ENTRIES = 1_000_000


@dataclass(eq=False)
class Rival:
    weight: float
    forward: Network
    backward: Network


def rivals_of(leads: dict[Score, float], scorer: Scorer) -> list[Rival]:
    """From the kept alignment's lead over each. They are stored as the linear maps that give their matchings."""
    if scorer.x.rows.shape[1] * scorer.y.rows.shape[1] > _MOST_ENTRIES:
        return []
    chosen: list[Score] = []
    rivals = []
    for score in sorted(leads, key=leads.__getitem__):
        weight = float(np.exp(-max(leads[score], 0) / _LEAD_SCALE))
        is_new = all(score.distance(other) > DIFFERENT for other in chosen)
        if is_new and weight > _LEAST_WEIGHT and len(chosen) < _MOST_RIVALS:
            chosen.append(score)
            with torch.no_grad():
                maps = MapPair.through(scorer.x.rows, scorer.y.rows[score.matching])
            assert isinstance(maps.forward, Network) and isinstance(maps.backward, Network)
            rivals.append(Rival(weight, maps.forward, maps.backward))
    return rivals
