"""`one_fit.py MODEL ROWS [auto]` prints a default fit's seconds and quality. It runs against any release."""

import json
import sys
import time
import warnings

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor

import rgm_sdrl


def main(name: str, rows: str, *arguments: str) -> None:
    warnings.simplefilter("ignore")
    (x, y), (x_new, y_new) = (make_friedman1(n, noise=1, random_state=seed) for seed, n in enumerate((int(rows), 2000)))
    table, real = np.column_stack([x, y]), np.column_stack([x_new, y_new])
    model, start = getattr(rgm_sdrl, name)(*arguments, random_state=0), time.perf_counter()
    model.fit(*((x, y) if name == "SDRL" else (table,)))
    seconds = time.perf_counter() - start
    if name == "SDRL":
        quality = KNeighborsRegressor(15).fit(model.transform(x), y).score(model.transform(x_new), y_new)
    else:
        both, is_real = np.vstack([model.sample(2000, 0), real]), np.arange(4000) >= 2000
        quality = cross_val_score(HistGradientBoostingClassifier(), both, is_real, cv=3, scoring="roc_auc").mean()
    print(json.dumps([seconds, quality]))


if __name__ == "__main__":
    main(*sys.argv[1:])
