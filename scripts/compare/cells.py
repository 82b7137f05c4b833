"""Parts of the cell data sets with unequal groups, and simulated counts."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from rgm_sdrl import RGMAligner
from rgm_sdrl.metrics.scores import foscttm
from scripts.bench.timing import in_fresh_process
from scripts.compare.alignment_cases import cell_types, cells

CUTS = {"no B": ("B cells", 0), "no monocytes": ("CD14+ Monocytes", 0), "quarter of CD4": ("CD4 T cells", 0.25)}


@dataclass
class Case:
    x: np.ndarray
    y: np.ndarray
    #: Rows to score on, which are partners row for row.
    x_test: np.ndarray
    y_test: np.ndarray
    pairs: np.ndarray | None = None
    absent: np.ndarray | None = None


def case(name: str, form: str, seed: int) -> Case:
    """A thousand cells, of which one side lacks some. `form` is one of the `CUTS`."""
    x, y = cells(name)
    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(x))[:1000]
    cut = cell_types(name)[rows] == CUTS[form][0]
    kept = rng.permutation(np.flatnonzero(~cut | (rng.random(len(rows)) < CUTS[form][1])))
    pairs = np.column_stack([kept[:50], np.arange(50)])
    return Case(
        x[rows],
        y[rows[kept]],
        x[rows[kept[50:]]],
        y[rows[kept[50:]]],
        pairs,
        cut,
    )


@cache
def fitted(name: str, form: str, seed: int) -> tuple[float, str, float, float]:
    """FOSCTTM, the diagnosis, the AUC with which `support` finds an absent type, and the seconds."""
    data, start = case(name, form, seed), time.process_time()
    aligner = RGMAligner(preprocess="rows", unbalanced=True, random_state=seed).fit(data.x, data.y, data.pairs)
    seconds, maps = (
        time.process_time() - start,
        (aligner.transform(data.x_test), aligner.inverse_transform(data.y_test)),
    )
    found = roc_auc_score(data.absent, -aligner.support(data.x, data.y)) if form.startswith("no ") else np.nan
    return foscttm(normalize(data.x_test), normalize(data.y_test), *maps), aligner.diagnosis_, found, seconds


def align_counts() -> float:
    """Simulated cells of eight types, with about 500 counts each."""
    rng, sides = np.random.default_rng(0), []
    for _ in range(2):
        profiles, parts = rng.gamma(0.1, size=(8, 20_000)), []
        for profile, count in zip(profiles, np.diff(np.linspace(0, 1, 9) ** 2 * 100_000).round().astype(int)):
            genes = rng.choice(20_000, 500 * count, p=profile / profile.sum()).astype(np.int32)
            parts.append(
                sparse.csr_array(
                    (np.ones(len(genes), np.float32), genes, 500 * np.arange(count + 1, dtype=np.int32)),
                    (count, 20_000),
                )
            )
            parts[-1].sum_duplicates()
        sides.append(sparse.vstack(parts, "csr"))
    start = time.process_time()
    RGMAligner(preprocess="counts", random_state=0).fit(*sides)
    return time.process_time() - start


def counts() -> Iterator[str]:
    seconds, memory = in_fresh_process("scripts.compare.cells", "align_counts()")
    yield f"Simulated sparse counts, 100,000 x 20,000 a side: {seconds:.0f} CPU seconds, {memory:.2f} GB at the peak."
