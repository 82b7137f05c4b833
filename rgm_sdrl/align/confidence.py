"""Labels that are carried across an alignment, and how far each can be trusted."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rgm_sdrl.align.matching import label_masses


class Embedded(NamedTuple):
    """Both clouds in the one space of an alignment, and that alignment's weight among its rivals."""

    weight: float
    x: np.ndarray
    y: np.ndarray


def carried_labels(
    alignments: Sequence[Embedded], codes: np.ndarray, findings: Mapping[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of x, the code that the first alignment gives it, and the confidence."""
    masses = [label_masses(each.x, each.y, codes) for each in alignments]
    chosen = np.ravel(masses[0].argmax(axis=1))
    votes = [each[np.arange(len(chosen)), chosen] for each in masses]
    if_right = np.average(votes, axis=0, weights=[each.weight for each in alignments])
    by_chance = np.bincount(codes[codes >= 0])[chosen] / np.count_nonzero(codes >= 0)
    trust = findings.get("trust", 1.0)
    return chosen, (trust * if_right + (1 - trust) * by_chance).clip(0, findings.get("ceiling", 1.0))
