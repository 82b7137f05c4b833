"""Text values that few rows have become one."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rgm_sdrl.columns.codecs import Text, indicated_levels
from rgm_sdrl.columns.holdout import COMMON
from rgm_sdrl.columns.privacy.identifiers import holds_contact_details

POOLED_LABEL = "(other)"


def level_counts(codec: Text, column: pd.Series) -> np.ndarray:
    numbers = codec.encode(column)
    return np.bincount(numbers[numbers >= 0].astype(int), minlength=len(codec.levels))


def is_private(codec: Text, counts: np.ndarray) -> np.ndarray:
    """For each level. The bins of `pd.cut` are the analyst's own, and no one's data."""
    if (codec.level_type or "").startswith("interval"):
        return np.zeros(len(counts), bool)
    return (counts < COMMON) | holds_contact_details(pd.Series(codec.levels, dtype=object)).to_numpy(bool)


def pooled(codec: Text, column: pd.Series) -> Text:
    """The codec without its rare levels. Numbers and dates cannot take a label, and join their commonest level."""
    counts = level_counts(codec, column)
    private = is_private(codec, counts)
    if not private.any():
        return codec
    levels = [level for level, hidden in zip(codec.levels, private) if not hidden]
    kept_counts = counts[~private]
    hidden_levels = int(np.count_nonzero(counts[private]))
    takes_label = codec.level_type in (None, "object", "str") or codec.level_type.startswith("string")
    if not hidden_levels:  # categories that no row has
        pool = None
    elif not levels:
        if not (takes_label and isinstance(codec.levels[0], str)):
            codec = replace(codec, dtype="category", level_type=None, original=None)
        levels = [POOLED_LABEL]
        kept_counts = np.array([counts.sum()])
        pool = 0
    elif takes_label and isinstance(levels[0], str):
        if POOLED_LABEL not in levels:
            levels.append(POOLED_LABEL)
            kept_counts = np.append(kept_counts, counts[private].sum())
        pool = levels.index(POOLED_LABEL)
    else:
        pool = int(kept_counts.argmax())
    return replace(codec, levels=levels, indicated=indicated_levels(kept_counts), pool=pool, pooled=hidden_levels)
