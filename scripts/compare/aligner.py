"""`python -m scripts.compare.aligner [PART ...]`: the aligner on real cells and embeddings, with shuffled rows."""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from rgm_sdrl import RGMAligner
from rgm_sdrl.datasets.downloads import data_folder
from scripts.bench.alignment import foscttm
from scripts.bench.timing import in_fresh_process
from scripts.compare.transport import LIMIT, PEERS, within_limit

SEEDS = range(5)
_CUTS = {"no B": ("B cells", 0), "no monocytes": ("CD14+ Monocytes", 0), "quarter of CD4": ("CD4 T cells", 0.25)}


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
    """`form` is "all", "held out", "noise", a number of cells, or one of the cuts to a thousand cells."""
    if name == "snare":
        x, y = (np.load(data_folder() / f"snare-seq/SNAREseq_{side}_feat.npy") for side in ("atac", "rna"))
    else:
        x, y = ((file := np.load(data_folder() / f"single-cell/{name}.npz"))["x"], file["y"])
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(x))
    if form == "held out":
        first, second, test = np.split(order, [2 * len(x) // 5, 4 * len(x) // 5])
        return Case(x[first], y[second], x[test], y[test])
    rows = order if form == "all" else order[: int(form) if form.isdigit() else 1000]
    if form == "noise":
        return Case(x[rows], noise := rng.standard_normal(y[rows].shape) * y.std(0) ** (seed % 2), x[rows], noise)
    cut = file["labels"][rows] == _CUTS[form][0] if form in _CUTS else np.zeros(len(rows), bool)
    kept = rng.permutation(np.flatnonzero(~cut | (rng.random(len(rows)) < _CUTS.get(form, ("", 0))[1])))
    pairs = np.column_stack([kept[:50], np.arange(50)])
    return Case(
        x[rows],
        y[rows[kept]],
        x[rows[kept[50:] if cut.any() else kept]],
        y[rows[kept[50:] if cut.any() else kept]],
        pairs,
        cut,
    )


@cache
def fitted(name: str, form: str, seed: int, given: str = "") -> tuple[float, str, float, float]:
    """FOSCTTM, the diagnosis, the AUC with which `support` finds an absent type, and the seconds."""
    data, start = case(name, form, seed), time.process_time()
    known: Any = {"pairs": {"pairs": data.pairs}, "shared": {"shared": [(n, n) for n in range(25)]}, "": {}}[given]
    aligner = RGMAligner(preprocess="rows", unbalanced=given == "pairs", random_state=seed).fit(data.x, data.y, **known)
    seconds, maps = (
        time.process_time() - start,
        (aligner.transform(data.x_test), aligner.inverse_transform(data.y_test)),
    )
    found = roc_auc_score(data.absent, -aligner.support(data.x, data.y)) if form.startswith("no ") else np.nan
    return foscttm(normalize(data.x_test), normalize(data.y_test), *maps), aligner.diagnosis_, found, seconds


def cells() -> Iterator[str]:
    yield "| Cells | FOSCTTM, seed by seed | Median | AUC of `support` | CPU seconds |\n" + "|---" * 5 + "|"
    works = [
        ("citeseq", "all", ""),
        ("citeseq", "all", "shared"),
        ("pbmc", "all", ""),
        ("snare", "all", ""),
        ("snare", "held out", ""),
        ("snare", "300", ""),
    ]
    for name, form, given in [*works, *(("pbmc", cut, "pairs") for cut in _CUTS)]:
        scores, _, found, seconds = zip(*(fitted(name, form, seed, given) for seed in SEEDS))
        label, each = (
            ", ".join(filter(None, (name, form, given and f"given {given}"))),
            " ".join(f"{s:.3f}" for s in scores),
        )
        yield f"| {label} | {each} | {np.median(scores):.3f} | {np.mean(found):.2f} | {np.mean(seconds):.1f} |".replace(
            "nan", ""
        )


def diagnosis() -> Iterator[str]:
    works = [
        ("citeseq", "all"),
        ("pbmc", "all"),
        ("snare", "all"),
        ("snare", "held out"),
        ("snare", "300"),
        ("snare", "150"),
        ("citeseq", "300"),
        ("pbmc", "400"),
    ]
    fits = {
        (name, form, seed): fitted(name, form, seed, "")
        for name, form in [*works, *(("pbmc", form) for form in (*_CUTS, "noise"))]
        for seed in SEEDS
    }
    groups = {
        "wrong (FOSCTTM over 0.3)": [fit for key, fit in fits.items() if fit[0] > 0.3 and key[1] != "noise"],
        "right (under 0.17)": [fit for fit in fits.values() if fit[0] < 0.17],
        "against noise": [fit for key, fit in fits.items() if key[1] == "noise"],
    }
    yield f"| Of {len(fits)} fits | Warned |\n|---|---|"
    yield from (
        f"| {label} | {sum(fit[1] != 'clear' for fit in group)} of {len(group)} |" for label, group in groups.items()
    )


def align_embeddings(seed: int) -> tuple[float, str, float]:
    file, start = np.load(data_folder() / "embeddings/minilm-e5.npz"), time.process_time()
    x, y = (np.random.default_rng([seed, side]).permutation(file["xy"[side]]) for side in (0, 1))
    aligner = RGMAligner(preprocess="rows", random_state=seed).fit(x, y)
    partners = aligner.match(file["x_test"], file["y_test"])
    return float(np.mean(partners == np.arange(len(partners)))), aligner.diagnosis_, time.process_time() - start


def embeddings() -> Iterator[str]:
    yield "| Seed | Top-1 of 1,000 | Diagnosis | CPU seconds | Peak memory |\n" + "|---" * 5 + "|"
    for seed in SEEDS:
        (top, verdict, seconds), memory = in_fresh_process("scripts.compare.aligner", f"align_embeddings({seed})")
        yield f"| {seed} | {top:.3f} | {verdict} | {seconds:.0f} | {memory:.2f} GB |"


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
    seconds, memory = in_fresh_process("scripts.compare.aligner", "align_counts()")
    yield f"Simulated sparse counts, 100,000 x 20,000 a side: {seconds:.0f} CPU seconds, {memory:.2f} GB at the peak."


def peers() -> Iterator[str]:
    yield "| Cells, seed 0 | Method | FOSCTTM | CPU seconds |\n" + "|---" * 4 + "|"
    for name in ("citeseq", "snare", "pbmc"):
        data, (score, _, _, seconds) = case(name, "all", 0), fitted(name, "all", 0, "")
        yield f"| {name} | ours | {score:.3f} | {seconds:.0f} |"
        for label in PEERS:
            found = within_limit(label, data.x_test, data.y_test)
            yield f"| {name} | {label} | " + (
                "{:.3f} | {:.0f} |".format(*found) if found else f"stopped | over {LIMIT} |"
            )


def main() -> None:
    warnings.simplefilter("ignore")
    parts: dict[str, Callable[[], Iterator[str]]] = {
        part.__name__: part for part in (cells, diagnosis, embeddings, counts, peers)
    }
    for name in sys.argv[1:] or parts:
        try:
            for line in parts[name]():
                print(line, flush=True)
        except FileNotFoundError as error:
            print(f"missing: {error.filename}")
        print()


if __name__ == "__main__":
    main()
