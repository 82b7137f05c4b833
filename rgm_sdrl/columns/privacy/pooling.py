"""Text values that few people have become one."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from rgm_sdrl.columns.codecs import Codec, Text, indicated_levels
from rgm_sdrl.columns.privacy.identifiers import holds_contact_details
from rgm_sdrl.columns.privacy.people import people_counts
from rgm_sdrl.columns.repeats import agreement
from rgm_sdrl.validation.copies import COMMON

POOLED_LABEL = "(other)"
#: A quoted name or address is looked for among this many words in a row.
_MOST_QUOTED_WORDS = 12
#: Below 1, since a few codes may be mistyped.
_CODE_AGREEMENT = 0.9


def phrase_of(text: str) -> tuple[str, ...]:
    """Its words and numbers, without case or marks."""
    return tuple(re.findall(r"[^\W_]+", text.casefold()))


def _quotes_any(level: str, secrets: Collection[tuple[str, ...]]) -> bool:
    words = phrase_of(level)
    lengths = range(1, min(len(words), _MOST_QUOTED_WORDS) + 1)
    return any(words[start : start + length] in secrets for length in lengths for start in range(len(words)))


def _is_private(codec: Text, counts: np.ndarray, secrets: Collection[tuple[str, ...]]) -> np.ndarray:
    """For each level. The bins of `pd.cut` are the analyst's own, and no one's data."""
    if (codec.level_type or "").startswith("interval"):
        return np.zeros(len(counts), bool)
    private = (counts < COMMON) | holds_contact_details(pd.Series(codec.levels, dtype=object)).to_numpy(bool)
    for number in np.flatnonzero(~private) if secrets else ():
        private[number] = _quotes_any(str(codec.levels[number]), secrets)
    return private


def pooled(codec: Text, numbers: np.ndarray, people: np.ndarray | None, secrets: Collection[tuple[str, ...]]) -> Text:
    """The codec without its rare levels. Numbers and dates cannot take a label, and join their commonest level.

    `numbers` is the encoded column. A level that quotes one of the `secrets`, each from `phrase_of`, goes too.
    """
    counts = people_counts(numbers, None, len(codec.levels))
    private = _is_private(codec, people_counts(numbers, people, len(codec.levels)), secrets)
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


def codes_of_pooled(codecs: list[Codec], table: np.ndarray) -> list[int]:
    """The columns of numbers that would give a pooled value away, as a diagnosis's code does: its text fixes them."""
    is_code = np.zeros(len(codecs), bool)
    for place, codec in enumerate(codecs):
        if isinstance(codec, Text) and codec.pooled:
            seen = agreement(np.where(table[:, place] == codec.pool, np.nan, table[:, place]), table)
            is_code |= seen.at_least(_CODE_AGREEMENT)
    return [place for place in np.flatnonzero(is_code).tolist() if codecs[place].kind in ("number", "date")]
