"""The simulated data of both papers."""

import numpy as np
from sklearn.datasets import make_circles, make_moons

from rgm_sdrl.datasets.records import Clouds, Labelled
from rgm_sdrl.errors import check_choice, check_count, check_number

_MEANS = ((0, 0, 0), (25, 5, 6), (5, -10, -6), (10, -1, -3), (25, 3, 1), (20, -3, -1))
_VARIANCES = ((1, 10, 2), (4, 5, 1), (5, 3, 5), (4, 1, 1), (5, 2, 3), (2, 4, 3))


def gaussian(n: int = 1000, seed: int = 0) -> Clouds:
    """N(0, I) and N(0, S) in the plane, with correlation 0.7."""
    covariance = np.array([[1.0, 0.7], [0.7, 1.0]])
    rng = np.random.default_rng(seed)
    root = np.linalg.cholesky(covariance).T
    x, y, x_test, y_test = (rng.standard_normal((rows, 2)) for rows in (check_count("dataset.n", n, 2), n, 400, 400))
    return Clouds(x=x, y=y @ root, x_test=x_test, y_test=y_test @ root, covariance=covariance, source="simulated")


def segment_circle(n: int = 30, geometry: str = "published") -> Clouds:
    """A segment and a unit circle.

    The paper's numbers come from a segment of length 2, and a circle whose first point is repeated.
    Its text describes a diagonal from (-1, -1) to (1, 1), which is `geometry="described"`.
    """
    check_choice("dataset.geometry", geometry, ("published", "described"))
    published = geometry == "published"
    line = np.linspace(-1, 1, check_count("dataset.n", n, 3))
    angles = np.linspace(0, 2 * np.pi, n, endpoint=published)
    segment = np.column_stack([line, np.zeros(n) if published else line])
    return Clouds(x=segment, y=np.column_stack([np.cos(angles), np.sin(angles)]), source="simulated")


def regression(model: str, n: int = 5000, sigma: float = 0.4, folds: int = 5, seed: int = 0) -> Labelled:
    """Models A and B of the SDRL paper."""
    check_choice("dataset.model", model, "ab")
    rng = np.random.default_rng(seed)
    shape = (check_count("dataset.n", n), 4)
    if model == "a":
        x = rng.standard_normal(shape)
        mean = x[:, 0] / (0.5 + (x[:, 1] + 1.5) ** 2) + (1 + x[:, 1]) ** 2
    else:
        x = rng.random(shape)
        mean = np.sin(np.pi * x[:, 0] + 1) ** 2
    y = mean + check_number("dataset.sigma", sigma) * rng.standard_normal(n)
    return Labelled(x=x.astype(np.float32), y=y.astype(np.float32), folds=folds, seed=seed, source="simulated")


def _later_design(design: str, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    x = rng.standard_normal(shape)
    if design == "correlated":  # a correlation of 0.7 between any two columns
        return 0.3**0.5 * x + 0.7**0.5 * rng.standard_normal((len(x), 1))
    if design == "mixture":  # a third of the rows each from N(2, I), U[-1, 1] and N(-2, I)
        return np.choose(rng.integers(3, size=(len(x), 1)), [x + 2, rng.uniform(-1, 1, shape), x - 2])
    return x


def later_regression(mean: str, design: str, n: int = 5000, folds: int = 5, seed: int = 0) -> Labelled:
    """The nine regressions of the SDRL paper's later version. Of ten columns, the first two set y's mean."""
    check_choice("dataset.mean", mean, ("exponential", "sine", "radial"))
    check_choice("dataset.design", design, ("gaussian", "mixture", "correlated"))
    rng = np.random.default_rng(seed)
    x = _later_design(design, (check_count("dataset.n", n), 10), rng)
    first, second = x[:, :2].T
    radius = np.hypot(first, second)
    means = {
        "exponential": (first + second) ** 2 + (1 + np.exp(second)) ** 2,
        "sine": np.sin(np.pi * (first + second) / 10) + second**2,
        "radial": radius * np.log(radius),
    }
    y = means[mean] + 0.25 * rng.standard_normal(n)
    return Labelled(x=x.astype(np.float32), y=y.astype(np.float32), folds=folds, seed=seed, source="simulated")


def _points(shape: str, n: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    if shape == "circles":
        return make_circles(2 * n, noise=0.1, factor=0.5, random_state=rng.integers(2**31))
    if shape == "moons":
        return make_moons(2 * n, noise=0.1, random_state=rng.integers(2**31))
    labels = rng.permutation(np.repeat(np.arange(len(_MEANS)), n))
    return rng.normal(np.array(_MEANS)[labels], np.sqrt(_VARIANCES)[labels]), labels


def classes(shape: str, n: int = 5000, seed: int = 0) -> Labelled:
    """`n` points a class, and a fifth as many for testing, lifted linearly to 1 x 20 x 20 images."""
    check_choice("dataset.shape", shape, ("circles", "moons", "gaussians3d"))
    rng = np.random.default_rng(seed)
    (raw, y), (raw_test, y_test) = (_points(shape, rows, rng) for rows in (check_count("dataset.n", n, 10), n // 5))
    lift = rng.random((raw.shape[1], 400))
    x, x_test = ((points @ lift).astype(np.float32).reshape(-1, 1, 20, 20) for points in (raw, raw_test))
    return Labelled(x=x, y=y, x_test=x_test, y_test=y_test, raw=np.vstack([raw, raw_test]), source="simulated")


def years(n: int | None = None, folds: int = 5, seed: int = 0) -> Labelled:
    """Ours: a table of YearPredictionMSD's size, with correlated columns and a nonlinear response."""
    rng = np.random.default_rng(seed)
    rows = 515_345 if n is None else check_count("dataset.n", n)
    causes = rng.standard_normal((rows, 90), dtype=np.float32)
    mixing = np.linalg.qr(rng.standard_normal((90, 90)))[0] * rng.uniform(0.5, 3, (90, 1))
    a, b, c, d = causes[:, :4].T
    y = 1998 + 4 * a + 5 * np.abs(b) + 4 * np.tanh(c * d) + 4 * rng.standard_normal(rows, dtype=np.float32)
    caveats = ["simulated data of YearPredictionMSD's shape"]
    return Labelled(
        x=causes @ mixing.astype(np.float32), y=y, folds=folds, seed=seed, source="simulated", caveats=caveats
    )
