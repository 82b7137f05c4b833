"""The classifier two-sample test (C2ST): the accuracy at telling samples from a reference. 0.5 is ideal."""

import warnings

import numpy as np
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.neural_network import MLPClassifier

#: The quick classifier's (epochs, rate), stage by stage.
_QUICK_STAGES = ((20, 5e-3), (4, 5e-4))


def _labelled(samples: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = min(len(samples), len(reference))
    return np.vstack([reference[:count], samples[:count]]), np.repeat([0, 1], count)


def quick_c2st(samples: np.ndarray, reference: np.ndarray) -> float:
    """Whitened by the reference, with one short fit. It reads within about 0.05 of `sbibm_c2st`."""
    rows, labels = _labelled(samples, reference)
    root = np.linalg.cholesky(np.atleast_2d(np.cov(reference.T)))
    rows = np.linalg.solve(root, (rows - reference.mean(0)).T).T.astype(np.float32)
    known, new, known_labels, new_labels = train_test_split(rows, labels, train_size=0.7, random_state=0)
    classifier = MLPClassifier((64, 64), batch_size=256, n_iter_no_change=100, warm_start=True, random_state=0)
    with warnings.catch_warnings(action="ignore"):  # that it has not converged
        for epochs, rate in _QUICK_STAGES:
            classifier.set_params(max_iter=epochs, learning_rate_init=rate).fit(known, known_labels)
    return float(classifier.score(new, new_labels))


def sbibm_c2st(samples: np.ndarray, reference: np.ndarray) -> float:
    """The benchmark's own, which alone can stand beside published values: z-scored, 10 d units twice, five folds."""
    rows, labels = _labelled(samples, reference)
    rows = ((rows - reference.mean(0)) / reference.std(0, ddof=1)).astype(np.float32)
    classifier = MLPClassifier((10 * rows.shape[1],) * 2, max_iter=10_000, random_state=1)
    return float(cross_val_score(classifier, rows, labels, cv=KFold(5, shuffle=True, random_state=1)).mean())
