"""`python -m scripts.compare.spread`: models in which x sets y's spread, with `n_components="auto"`, beside SAVE."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsRegressor

from rgm_sdrl import SAVE, SDRL
from scripts.compare.tables import print_header

#: y from x and the noise; and the true dimension. The last of that many leading columns sets the spread.
MODELS: dict[str, tuple[Callable[[np.ndarray, np.ndarray], np.ndarray], int]] = {
    "exp(x₁) ε": (lambda x, noise: np.exp(x[:, 0]) * noise, 1),
    "x₁ ε": (lambda x, noise: x[:, 0] * noise, 1),
    "x₁ + ½ exp(0.75 x₂) ε": (lambda x, noise: x[:, 0] + 0.5 * np.exp(0.75 * x[:, 1]) * noise, 2),
}
SEEDS = range(10)
_ROWS = 1000
_COLUMNS = 10


def _recovered(model: Any, x: np.ndarray, index: np.ndarray) -> float:
    """The R² of the true index from the features, on new rows."""
    features = model.transform(x)
    return KNeighborsRegressor(25).fit(features[:_ROWS], index[:_ROWS]).score(features[_ROWS:], index[_ROWS:])


def main() -> None:
    warnings.simplefilter("ignore")
    print_header(["SDRL's R², seed by seed", "SAVE's R²", "True dimension found", "Linear fits"])
    for name, (response, dimension) in MODELS.items():
        ours, theirs, models = [], [], []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            x = rng.normal(size=(3 * _ROWS, _COLUMNS))
            y = response(x, rng.normal(size=len(x)))[:_ROWS]
            models.append(SDRL("auto", random_state=seed).fit(x[:_ROWS], y))
            ours.append(_recovered(models[-1], x, x[:, dimension - 1]))
            theirs.append(_recovered(SAVE(dimension).fit(x[:_ROWS], y), x, x[:, dimension - 1]))
        cells = [
            name,
            " ".join(f"{value:.2f}" for value in ours),
            f"{min(theirs):.2f} to {max(theirs):.2f}",
            f"{sum(model.n_components_ == dimension for model in models)} of {len(SEEDS)}",
            str(sum(model.linear_ for model in models)),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
