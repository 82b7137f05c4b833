"""Pairs of clouds whose true alignment is known, or that have none."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.datasets import make_swiss_roll
from sklearn.decomposition import PCA

from rgm_sdrl import RGMAligner
from rgm_sdrl.datasets.downloads import data_folder
from rgm_sdrl.metrics import scores

CELLS = ("snare", "citeseq", "pbmc")
DIGIT_VIEWS = ("pix", "kar", "fac", "fou", "zer")
_FASHION_ROWS, _FASHION_TEST, _FASHION_AXES = 10_000, 1000, 64
#: A fit is right below the first FOSCTTM, and wrong above the second. Chance is 0.5.
_RIGHT, _WRONG = 0.2, 0.3
#: The same for the accuracy of carried labels, where no rows are partners.
_RIGHT_LABELS, _WRONG_LABELS = 0.7, 0.5


@dataclass
class Case:
    name: str
    x: Any
    y: Any
    #: Rows to score on, which are partners row for row; and the labels of x and y. Unrelated clouds have neither.
    test: tuple[Any, Any] | None = None
    labels: tuple[np.ndarray, np.ndarray] | None = None
    #: Further arguments of `fit`.
    known: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of_partners(
        cls,
        name: str,
        x: np.ndarray,
        y: np.ndarray,
        seed: int,
        rows: int | None = None,
        disjoint: bool = False,
        labels: np.ndarray | None = None,
    ) -> "Case":
        """Each side in an order of its own. With `disjoint`, no row of one has its partner in the other."""
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(x))
        count = min(rows or len(x), len(x) // 2 if disjoint else len(x))
        first = order[:count]
        second = rng.permutation(order[count : 2 * count] if disjoint else first)
        return cls(
            name, x[first], y[second], (x[first], y[first]), None if labels is None else (labels[first], labels[second])
        )

    def outcome(self, aligner: RGMAligner) -> tuple[float, str]:
        """FOSCTTM or the accuracy of labels; and "right", "wrong", "between" or "unrelated"."""
        if self.test is None and self.labels is not None:
            x, y = aligner.embed(self.x, self.y)
            accuracy = scores.knn_accuracy(y, self.labels[1], x, self.labels[0])
            return accuracy, "right" if accuracy > _RIGHT_LABELS else "wrong" if accuracy < _WRONG_LABELS else "between"
        if self.test is None:
            return np.nan, "unrelated"
        score = foscttm(aligner, *self.test)
        return score, "right" if score < _RIGHT else "wrong" if score > _WRONG else "between"


def foscttm(aligner: RGMAligner, x: Any, y: Any) -> float:
    """The mean of F's and B's, in the spaces where `match` looks."""
    from_x, from_y = aligner.embed(x, y)
    x_points, images_of_x = np.hsplit(from_x, aligner.encoding_x_.shape)
    images_of_y, y_points = np.hsplit(from_y, aligner.encoding_x_.shape)
    return scores.foscttm(x_points, y_points, images_of_x, images_of_y)


def cells(name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "snare":
        folder = data_folder() / "snare-seq"
        return np.load(folder / "SNAREseq_atac_feat.npy"), np.load(folder / "SNAREseq_rna_feat.npy")
    file = np.load(data_folder() / f"single-cell/{name}.npz")
    return file["x"], file["y"]


def cell_types(name: str) -> np.ndarray:
    return np.load(data_folder() / f"single-cell/{name}.npz")["labels"]


def digit_view(name: str) -> np.ndarray:
    return np.load(data_folder() / "geometry/digit_views.npz")[name]


@cache
def _fashion() -> tuple[np.ndarray, ...]:
    from torchvision import datasets

    images = datasets.FashionMNIST(data_folder()).data.numpy()[: 2 * _FASHION_ROWS + _FASHION_TEST] / np.float32(255)
    views = images, np.hypot(*np.gradient(images, axis=(1, 2)))
    return tuple(PCA(_FASHION_AXES, random_state=0).fit_transform(view.reshape(len(view), -1)) for view in views)


def pixels_and_edges(seed: int) -> Case:
    """Principal components of some of Fashion-MNIST's images, and of the edges of others."""
    x, y = _fashion()
    first, second, test = np.split(np.random.default_rng(seed).permutation(len(x)), [_FASHION_ROWS, 2 * _FASHION_ROWS])
    return Case("Fashion-MNIST", x[first], y[second], (x[test], y[test]))


def two_batches(seed: int, named: bool = False) -> Case:
    """Two lines of cells in the same principal components, mixed 70:30 and 30:70."""
    file = np.load(data_folder() / "single-cell/cell_lines.npz")
    rng = np.random.default_rng(seed)
    lines, is_first = file["labels"], file["batch"] == "half"
    rows = [
        np.concatenate([rng.permutation(np.flatnonzero(side & (lines == line)))[:n] for line, n in sizes.items()])
        for side, sizes in ((is_first, {"jurkat": 350, "t293": 150}), (~is_first, {"jurkat": 150, "t293": 350}))
    ]
    x, y = (file["pcs"][side] for side in rows)
    known = {"shared": [(place, place) for place in range(x.shape[1])]} if named else {}
    return Case(f"two batches{', shared' * named}", x, y, labels=(lines[rows[0]], lines[rows[1]]), known=known)


def unequal_digits(first: str, second: str, seed: int) -> Case:
    """Two views of different digits, in which each class has a share of its own."""
    rng = np.random.default_rng(seed)
    labels = digit_view("labels")
    rows = [
        half[rng.random(len(half)) < rng.uniform(0.2, 1, 10)[labels[half]]]
        for half in rng.permutation(2000).reshape(2, -1)
    ]
    x, y = digit_view(first)[rows[0]], digit_view(second)[rows[1]]
    return Case(f"digits, {first} and {second}, unequal classes", x, y, labels=(labels[rows[0]], labels[rows[1]]))


def swiss_roll(seed: int, rows: int = 1500) -> tuple[np.ndarray, np.ndarray]:
    """The roll, and the same points on the sheet that it unrolls to."""
    roll, turn = make_swiss_roll(rows, random_state=seed)
    length = (turn * np.hypot(1, turn) + np.arcsinh(turn)) / 2
    return roll, np.column_stack([length, roll[:, 1]])


def skewed_cloud(rows: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """One lump with a shape of its own: each call draws its skews and its spreads anew."""
    return rng.gamma(rng.uniform(0.7, 5, width), size=(rows, width)) * rng.lognormal(0, 0.5, width)


def with_pairs(name: str, x: np.ndarray, y: np.ndarray, count: int, seed: int, random: bool = False) -> Case:
    """Scored on the rows that are in no known pair. With `random`, the pairs are false."""
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(x))
    known, others = np.split(rng.permutation(len(x)), [count])
    partners = rng.permutation(len(x))[:count] if random else np.argsort(order)[known]
    return Case(name, x, y[order], (x[others], y[others]), known={"pairs": np.column_stack([known, partners])})


def reported_cases(seed: int) -> Iterator[Case]:
    """Those on which the diagnosis is judged."""
    rng = np.random.default_rng(seed)

    def some(rows: np.ndarray) -> np.ndarray:
        return rng.permutation(rows)[:800]

    for name in CELLS:
        types = cell_types(name) if name == "pbmc" else None
        yield Case.of_partners(name, *cells(name), seed, labels=types)
        yield Case.of_partners(f"{name}, 500 different cells a side", *cells(name), seed, 500, True, types)
    scnmt = np.load(data_folder() / "single-cell/scnmt.npz")
    for first, second in (("x", "y"), ("met", "y"), ("x", "met")):
        labels = scnmt[f"labels_{first}"], scnmt[f"labels_{second}"]
        yield Case(f"scNMT, {first} and {second}", scnmt[first], scnmt[second], labels=labels)
    for first, second in list(combinations(DIGIT_VIEWS, 2))[seed % 2 :: 2]:
        views = digit_view(first), digit_view(second)
        yield Case.of_partners(f"digits, {first} and {second}", *views, seed, rows=800, labels=digit_view("labels"))
    yield Case.of_partners("Swiss roll", *swiss_roll(seed), seed)

    clouds = {name: cells(name)[seed % 2] for name in CELLS} | {"scNMT": scnmt["y"], "digits": digit_view("kar")}
    for first, second in list(combinations(clouds, 2))[seed % 2 :: 2]:
        yield Case(f"{first} and {second}", some(clouds[first]), some(clouds[second]))
    for width in (3, 6):
        yield Case(f"skewed clouds of {width} columns", skewed_cloud(600, width, rng), skewed_cloud(600, width, rng))
    yield from (two_batches(seed, named) for named in (False, True))
    yield from (unequal_digits(first, "kar", seed) for first in ("pix", "fac"))
    x, y = digit_view("zer")[::3], digit_view("kar")[::3]
    yield with_pairs("digits, zer and kar, 100 pairs", x, y, 100, seed)
    yield with_pairs("digits, zer and kar, 12 random pairs", x, y, 12, seed, random=True)
    x, y = (side[:600] for side in cells("citeseq"))
    for count in (12, 100):
        yield with_pairs(f"citeseq, {count} random pairs", x, y, count, seed, random=True)
