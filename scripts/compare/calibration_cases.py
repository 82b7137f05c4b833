"""The pairs of clouds on which the diagnosis's thresholds were chosen. None of their data is in a reported figure."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product

import numpy as np
from scipy import ndimage, stats
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from rgm_sdrl.datasets.downloads import data_folder
from scripts.compare.alignment_cases import Case, skewed_cloud
from scripts.compare.tables import load_table

_ROWS = 600
_WIDE = 100
Views = tuple[np.ndarray, np.ndarray]


def _turned(points: np.ndarray, width: int, rng: np.random.Generator) -> np.ndarray:
    return points @ stats.ortho_group.rvs(width, random_state=rng)[: points.shape[1]]


def simulated_types(types: int, distortion: float, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Types of unequal size and shape, which each side stretches, bends and blurs in its own way; and the types."""
    centres = rng.normal(size=(types, 10)) * 0.8 ** np.arange(10)
    kinds = rng.choice(types, 2 * _ROWS, p=rng.dirichlet(np.full(types, 3.0)))
    trends = rng.normal(size=(types, 10)) * 0.15
    cells = (
        centres[kinds] + trends[kinds] * rng.gamma(2, 0.7, (len(kinds), 1)) + 0.1 * rng.normal(size=(len(kinds), 10))
    )

    def view(width: int) -> np.ndarray:
        stretched = _turned(cells, 10, rng) * np.exp(distortion * rng.normal(size=10))
        bent = _turned(stretched + distortion * np.tanh(_turned(stretched, 10, rng)), width, rng)
        return bent + 0.12 * rng.normal(size=bent.shape)

    return view(20), view(30), kinds


def simulated_cells(types: int, distortion: float, rng: np.random.Generator) -> Views:
    x, y, _ = simulated_types(types, distortion, rng)
    return x, y


_FEATURES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "pixels": lambda images: images,
    "blurred": lambda images: ndimage.gaussian_filter(images, (0, 1.5, 1.5)),
    "edges": lambda images: np.hypot(*np.gradient(images, axis=(1, 2))),
    "outlines": lambda images: (images > 0.05).astype(float),
    "profiles": lambda images: np.hstack([images.sum(1), images.sum(2)]),
    "top": lambda images: images[:, :14],
    "bottom": lambda images: images[:, 14:],
    "spectrum": lambda images: np.sqrt(np.abs(np.fft.rfft2(images))),
}


@cache
def _images(name: str) -> np.ndarray:
    from torchvision import datasets

    return getattr(datasets, name)(data_folder(), train=False).data.numpy()[: 2 * _ROWS] / 255


def image_view(name: str, features: str, axes: int = 24) -> np.ndarray:
    images = _images(name)
    return PCA(axes, random_state=0).fit_transform(_FEATURES[features](images).reshape(len(images), -1))


def table_view(name: str) -> np.ndarray:
    numbers = load_table(name)[0].select_dtypes("number").dropna()
    return scale(numbers.sample(min(len(numbers), 2 * _ROWS), random_state=0).to_numpy(float))


def _related(seed: int) -> Iterator[tuple[str, Views]]:
    rng = np.random.default_rng(seed)
    for types, distortion in product((3, 4, 6, 10), (0.1, 0.25, 0.5)):
        yield f"{types} simulated types, distorted by {distortion}", simulated_cells(types, distortion, rng)
    for width in (2, 3, 5, 10):
        cloud = skewed_cloud(2 * _ROWS, width, rng)
        noisy = cloud + 0.05 * cloud.std() * rng.normal(size=cloud.shape)
        yield f"a skewed cloud of {width} columns and a noisy copy", (cloud, _turned(noisy, width + 1, rng))
    for name in ("MNIST", "FashionMNIST"):
        for features in ("blurred", "edges", "outlines", "profiles", "spectrum", "top"):
            yield f"{name}: pixels and {features}", (image_view(name, "pixels"), image_view(name, features))
        yield f"{name}: top and bottom", (image_view(name, "top"), image_view(name, "bottom"))
    for name in ("housing", "abalone", "wine", "cancer", "penguins"):
        table = table_view(name)
        noisy = table + 0.2 * rng.normal(size=table.shape)
        yield f"{name} and a noisy copy", (table, _turned(noisy, table.shape[1] + 2, rng))
        yield f"{name}: its even and its odd columns", (table[:, ::2], table[:, 1::2])


def _unrelated(seed: int) -> Iterator[tuple[str, Views]]:
    rng = np.random.default_rng([seed, 1])
    for first, second in [(3, 4), (4, 6), (6, 10), (3, 10), *((types, types) for types in (3, 4, 6, 8) * 2)]:
        clouds = simulated_cells(first, 0.1, rng)[0], simulated_cells(second, 0.1, rng)[1]
        yield f"{first} and {second} simulated types", clouds
    for count, spread in product((3, 4, 5, 8), (0.5, 2.0)):
        seeds = rng.integers(2**31, size=2).tolist()
        first_blobs, second_blobs = (
            make_blobs(_ROWS, 10, centers=count, cluster_std=spread, random_state=each)[0] for each in seeds
        )
        yield f"{count} round clusters with a spread of {spread}", (first_blobs, second_blobs)
    for width in (2, 3, 4, 6, 10) * 2:
        yield (
            f"skewed clouds of {width} columns",
            (skewed_cloud(_ROWS, width, rng), skewed_cloud(_ROWS, width + 1, rng)),
        )
    for features in ("pixels", "profiles", "top"):
        yield f"MNIST and Fashion: {features}", (image_view("MNIST", features), image_view("FashionMNIST", features))
    yield "Fashion and simulated types", (image_view("FashionMNIST", "pixels"), simulated_cells(4, 0.1, rng)[0])
    for tables in (("housing", "wine"), ("abalone", "cancer"), ("penguins", "abalone"), ("cancer", "housing")):
        yield " and ".join(tables), (table_view(tables[0]), table_view(tables[1]))


def in_other_proportions(name: str, x: np.ndarray, y: np.ndarray, kinds: np.ndarray, rng: np.random.Generator) -> Case:
    """Different rows of two views, of which each side keeps its own share of each kind."""
    first, second = (
        half[rng.random(len(half)) < rng.uniform(0.15, 1, kinds.max() + 1)[kinds[half]]]
        for half in np.array_split(rng.permutation(len(kinds)), 2)
    )
    return Case(f"{name}, in other proportions", x[first], y[second], labels=(kinds[first], kinds[second]))


def round_clusters(count: int, width: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Their rows, the same turned into more columns, and their numbers."""
    kinds = rng.integers(count, size=2 * _ROWS)
    rows = rng.normal(0, 3, (count, width))[kinds] + rng.normal(size=(len(kinds), width))
    return rows, _turned(rows, width + 4, rng), kinds


def _unequal(seed: int) -> Iterator[Case]:
    rng = np.random.default_rng([seed, 2])
    for types in (2, 3, 4, 5, 6, 8):
        x, y, kinds = simulated_types(types, 0.1, rng)
        yield in_other_proportions(f"{types} simulated types", x, y, kinds, rng)
    for count, width in ((3, 8), (4, 8), (4, 20), (5, 4), (6, 12)):
        x, y, kinds = round_clusters(count, width, rng)
        yield in_other_proportions(f"{count} round clusters in {width} columns", x, y, kinds, rng)


def _partial(seed: int) -> Iterator[Case]:
    """One side lacks the rows that lie beyond a plane, or the end of a curve."""
    rng = np.random.default_rng([seed, 3])
    clouds = {f"a skewed cloud of {width} columns": skewed_cloud(2 * _ROWS, width, rng) for width in (3, 5)}
    clouds |= {"simulated types": simulated_cells(8, 0.1, rng)[0], "Fashion": image_view("FashionMNIST", "pixels")}
    for name, cloud in clouds.items():
        heights = cloud[:_ROWS] @ rng.normal(size=cloud.shape[1])
        part = np.flatnonzero(heights < np.quantile(heights, 0.6))
        turned = _turned(cloud, cloud.shape[1] + 1, rng)
        yield Case(f"a part of {name}", cloud[part], turned[_ROWS:], (cloud[part], turned[part]))
    for share in (0.7, 0.85):
        times = rng.random(2 * _ROWS)
        curve = np.column_stack([np.sin(5 * times), times * np.cos(9 * times), 2 * times**2])
        curve += 0.03 * rng.normal(size=curve.shape)
        part, turned = np.flatnonzero(times[:_ROWS] < share), _turned(curve, 4, rng)
        yield Case(f"{share:.0%} of a curve", curve[part], turned[_ROWS:], (curve[part], turned[part]))


def wide_cases(seed: int) -> Iterator[Case]:
    for name, features in product(("MNIST", "FashionMNIST"), ("outlines", "spectrum", "bottom")):
        views = image_view(name, "pixels", _WIDE), image_view(name, features, _WIDE)
        yield Case.of_partners(
            f"{name}, wide: pixels and {features}", *views, seed, rows=_ROWS, disjoint=bool(seed % 2)
        )
    for rows in (200, 2 * _ROWS):
        views = image_view("MNIST", "pixels", _WIDE)[:rows], image_view("FashionMNIST", "pixels", _WIDE)[:rows]
        yield Case(f"MNIST and Fashion, wide, {rows} rows", *views)


def calibration_cases(seed: int) -> Iterator[Case]:
    """Under an even seed the two sides train on the same rows, and under an odd one on different rows."""
    for name, (x, y) in _related(seed):
        yield Case.of_partners(name, x, y, seed, rows=_ROWS, disjoint=bool(seed % 2))
    for name, (x, y) in _unrelated(seed):
        yield Case(name, x[:_ROWS], y[:_ROWS])
    yield from _unequal(seed)
    yield from _partial(seed)
    yield from wide_cases(seed)
