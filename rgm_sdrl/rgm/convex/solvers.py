"""Two solvers for the convex relaxation (E.2), over F (m x n) and B (n x m), given Gram matrices.

With Kx = U diag(a) U' and Ky = V diag(b) V', the problem is simplest in the variables
f = U' Kx^.5 F Ky^.5 V and g = U' Kx^.5 B' Ky^.5 V.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import linalg

from rgm_sdrl.errors import InputError
from rgm_sdrl.rgm.objective import with_lagrangian

MAX_ROWS = {"structured": 3000, "cvxpy": 40}
#: A ridge this small, beside a block of the Hessian, makes it invertible and leaves the minimum as it is.
RIDGE = 1e-12
# How far above the true minimum CVXPY may stop.
_RELATIVE_SLACK = 0.02
_ABSOLUTE_SLACK = 1e-6


@dataclass(frozen=True)
class Solution:
    forward: np.ndarray
    backward: np.ndarray
    terms: dict[str, float]


class _Spectrum:
    def __init__(self, gram: np.ndarray) -> None:
        values, vectors = np.linalg.eigh(gram)
        kept = values > 1e-13 * values[-1]
        #: The eigenvalues over the number of points.
        self.values = values[kept] / len(gram)
        #: The cloud's mean embedding, in the eigenvectors' coordinates.
        self.mean = np.sqrt(values[kept]) * vectors[:, kept].mean(0)
        self.inverse_root = vectors[:, kept] / np.sqrt(values[kept])


def _minimizer(
    x: _Spectrum, y: _Spectrum, weights: Sequence[float], ridge: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """The Hessian is a 2 x 2 block for each (i, j), plus a term of rank m + n: Woodbury's identity inverts it."""
    lam_joint, lam_x, lam_y = weights
    a = x.values[:, None]
    b = y.values[None, :]
    p = x.mean
    q = y.mean
    ab = a * b
    # Expanded by hand, because the usual formula cancels where a = b.
    determinant = lam_joint * ab * (a - b) ** 2 + ridge * (2 * ab + lam_joint * (a**2 + b**2) + ridge)
    inverse_ff = (ab + lam_joint * b**2 + ridge) / determinant
    inverse_gg = (ab + lam_joint * a**2 + ridge) / determinant
    inverse_fg = (1 + lam_joint) * ab / determinant
    cross = inverse_fg * p[:, None] * q
    system = np.block(
        [[np.diag(inverse_gg @ q**2 + 1 / lam_x), cross], [cross.T, np.diag(p**2 @ inverse_ff + 1 / lam_y)]]
    )
    balance = 1 / np.sqrt(system.diagonal())
    system *= balance * balance[:, None]
    duals = balance * linalg.lu_solve(linalg.lu_factor(system, overwrite_a=True), balance * np.concatenate([p, q]))
    on_g = duals[: len(p), None] * q
    on_f = p[:, None] * duals[len(p) :]
    return inverse_ff * on_f + inverse_fg * on_g, inverse_fg * on_f + inverse_gg * on_g


def solve_structured(gram_x: np.ndarray, gram_y: np.ndarray, weights: Sequence[float], ridge: float) -> Solution:
    """A direct solution in O((m + n)^3).

    The minimum is stable, but the minimizer is not. The terms come from a ridge that vanishes beside each
    block, and F and B from one of `ridge` times the largest block, which keeps their entries moderate.
    """
    x, y = _Spectrum(gram_x), _Spectrum(gram_y)
    a, b = x.values[:, None], y.values[None, :]
    traces = 2 * a * b + weights[0] * (a**2 + b**2)
    f, g = _minimizer(x, y, weights, RIDGE * traces)
    residuals = a * f - b * g, x.mean - g @ y.mean, y.mean - x.mean @ f
    terms = with_lagrangian(float(np.sum(a * b * (g - f) ** 2)), [float(np.sum(r**2)) for r in residuals], weights)
    f, g = _minimizer(x, y, weights, ridge * traces.max())
    return Solution(x.inverse_root @ f @ y.inverse_root.T, y.inverse_root @ g.T @ x.inverse_root.T, terms)


def _root(gram: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(gram)
    return vectors * np.sqrt(values.clip(0)) @ vectors.T


def solve_cvxpy(gram_x: np.ndarray, gram_y: np.ndarray, weights: Sequence[float]) -> Solution:
    """(E.2) as the paper writes it, handed to CVXPY."""
    import cvxpy as cp

    m, n = len(gram_x), len(gram_y)
    root_x, root_y = _root(gram_x), _root(gram_y)
    forward = cp.Variable((m, n))
    backward = cp.Variable((n, m))
    cost = cp.sum_squares(gram_y @ (backward - forward.T) @ gram_x) / (m * n)
    residuals = (
        (gram_x @ root_x) @ forward @ root_y / m - root_x @ backward.T @ (gram_y @ root_y) / n,
        root_x @ (1 / m - backward.T @ gram_y.mean(1)),
        root_y @ (1 / n - forward.T @ gram_x.mean(1)),
    )
    terms = with_lagrangian(cost, [cp.sum_squares(residual) for residual in residuals], weights)
    problem = cp.Problem(cp.Minimize(terms["lagrangian"]))
    try:
        problem.solve(solver=cp.OSQP)
    except cp.SolverError as error:
        raise InputError("CVXPY's solver failed; use solver=structured") from error
    if problem.status != cp.OPTIMAL:  # a solver that hit its limit fills in values too
        raise InputError(f"CVXPY ended with status {problem.status}; use solver=structured")
    values = {name: float(term.value) for name, term in terms.items()}
    # Its tolerances are absolute, so under large weights it calls a poor point optimal.
    least = solve_structured(gram_x, gram_y, weights, RIDGE).terms["lagrangian"]
    if values["lagrangian"] > (1 + _RELATIVE_SLACK) * least + _ABSOLUTE_SLACK:
        raise InputError(
            f"CVXPY stopped at {values['lagrangian']:.3g}, above the minimum {least:.3g}; use solver=structured"
        )
    return Solution(np.asarray(forward.value), np.asarray(backward.value), values)
