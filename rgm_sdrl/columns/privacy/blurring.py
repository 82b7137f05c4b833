"""Numbers and dates that fewer than five people have are drawn anew, before a model sees them."""

from collections.abc import Sequence

import numpy as np

from rgm_sdrl.columns.arrays import Matrix
from rgm_sdrl.columns.numerals import fewest_decimals
from rgm_sdrl.columns.privacy.people import holdings, people_counts
from rgm_sdrl.validation.copies import COMMON


def _band_edges(codes: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Cuts the sorted values into bands of at least `COMMON` people. Band k holds the codes from edge k to the next."""
    edges = [0]
    seen: set[int] = set()
    previous = 0
    for code, person in zip(*(each.tolist() for each in holdings(codes, people))):
        if code != previous and len(seen) >= COMMON:
            edges.append(code)
            seen = set()
        seen.add(person)
        previous = code
    if len(seen) < COMMON:  # the rest joins the band before it
        edges.pop()
    return np.array([*edges, previous + 1])


def _hidden_ranks(is_rare: np.ndarray) -> float:
    """How far draws stay from the first value. A rare extreme has no say, and a rare runner-up is never reached."""
    if not is_rare[0]:
        return 0
    return 1.5 if is_rare[:2].all() else 1


def blurred(cells: np.ndarray, people: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column, as floats. Each row with a rare value gets a draw of its own from that value's band of five people.

    All rare values of a band are drawn alike, so nothing says whose a row was (microaggregation). A column with too
    few people or values for that keeps only the first digit of their mean.
    """
    cells = cells.astype(float)
    rows = np.flatnonzero(~np.isnan(cells))
    values, codes = np.unique(cells[rows], return_inverse=True)
    is_rare = people_counts(codes, people[rows]) < COMMON
    if not is_rare.any():
        return cells
    edges = _band_edges(codes, people[rows])
    lowest = _hidden_ranks(is_rare)
    highest = len(values) - 1 - _hidden_ranks(is_rare[::-1])
    if len(edges) < 2 or lowest > highest:
        drawn = np.array(float(f"{values.mean():.0e}"))
    else:
        bands = np.searchsorted(edges, codes[is_rare[codes]], side="right") - 1
        ends = (edges - 0.5).clip(lowest, highest)
        drawn = np.interp(rng.uniform(ends[bands], ends[bands + 1]), np.arange(len(values)), values)
    decimals = fewest_decimals(values)
    cells[rows[is_rare[codes]]] = drawn if decimals is None else drawn.round(decimals)
    return cells


def blurred_table(matrix: Matrix, owners: Sequence[np.ndarray | None], seed: int) -> Matrix:
    """In the same type. `owners` has the people of each column, or None for one that stays as it is."""
    if all(people is None for people in owners):
        return matrix
    rng = np.random.default_rng(seed)
    table = matrix.copy()
    for place, people in enumerate(owners):
        if people is not None:
            table[:, place] = blurred(matrix[:, place], people, rng)
    return table
