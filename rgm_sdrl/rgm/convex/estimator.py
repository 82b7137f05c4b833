"""The convex relaxation of RGM, as an estimator."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.errors import InputError, UnusedOptionError, check_choice, check_number
from rgm_sdrl.estimators.base import TwoSidedEstimator
from rgm_sdrl.measures.costs import Cost
from rgm_sdrl.measures.discrepancies import MMD
from rgm_sdrl.measures.names import CostLike, as_costs
from rgm_sdrl.rgm.clouds import fit_cloud
from rgm_sdrl.rgm.convex.solvers import MAX_ROWS, RIDGE, solve_cvxpy, solve_structured
from rgm_sdrl.rgm.objective import penalty_weights
from rgm_sdrl.rows import ROWS_A_PASS, blocks


def _kernel_product(kernel: Cost, rows: np.ndarray, points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """K(rows, points) @ matrix, without ever holding all of K."""
    parts = (torch.from_numpy(rows[block]) for block in blocks(len(rows), ROWS_A_PASS))
    grams = (kernel(part, torch.from_numpy(points)) for part in parts)
    return np.concatenate([gram.numpy() @ matrix for gram in grams])


@dataclass(repr=False, eq=False)
class ConvexRGM(TwoSidedEstimator):
    """Problem (E.2) of the RGM paper: a lower bound on the Lagrangian of any maps, under MMD.

    The maps are lifted to matrices F and B, in which the Lagrangian is a convex quadratic. By (3.15), a new x gets

        W(x) = K(x, X) F

    as its weights over the rows of Y. They average over symmetries: a circle is mapped to its centre.

    Parameters:
        lam: The weight of each of the three penalties.
        lam_joint: The weight of the joint penalty alone.
        lam_x: The weight of the penalty on the marginal in X alone.
        lam_y: The weight of the penalty on the marginal in Y alone.
        cost: The cost in X. It is also the kernel, so it must be positive definite and not standardized.
        cost_y: The cost in Y, if it differs.
        solver: "structured" (up to 3,000 rows) or "cvxpy" (up to 40).
        ridge: Steadies the structured solver's weights, and leaves the minimum as it is.
        scale: Whether each cloud is centred and scaled as a whole.

    Attributes:
        terms_ (dict): The minimum, and its four terms.
        forward_coef_ (ndarray): F.
        backward_coef_ (ndarray): B.

    Examples:
        >>> X = np.random.default_rng(0).exponential(size=(30, 2))
        >>> round(ConvexRGM().fit(X, X[:, ::-1]).terms_["lagrangian"], 6)
        0.0
    """

    lam: float = 100.0
    _: KW_ONLY
    lam_joint: float | None = None
    lam_x: float | None = None
    lam_y: float | None = None
    cost: CostLike = "rbf_kernel"
    cost_y: CostLike | None = None
    solver: str = "structured"
    ridge: float = RIDGE
    scale: bool = True

    saved_attributes = (
        *("encoding_x_", "kernel_x_", "points_x_", "forward_coef_"),
        *("encoding_y_", "kernel_y_", "points_y_", "backward_coef_"),
        "terms_",
    )

    def _kernels(self) -> tuple[Cost, Cost]:
        costs = as_costs(self.cost, self.cost_y)
        try:
            MMD(*costs)
        except InputError:
            raise InputError("the convex problem uses each cost as a kernel; use one such as cost=rbf_kernel") from None
        return costs

    def fit(self, X: Data, Y: Data) -> Self:
        weights = penalty_weights(self, positive=True)
        check_choice("solver", self.solver, MAX_ROWS)
        if check_number("ridge", self.ridge, positive=True) != RIDGE and self.solver == "cvxpy":
            raise UnusedOptionError("solver=cvxpy has no use for ridge; leave it out, or use solver=structured")
        kernel_x, kernel_y = self._kernels()
        encoding_x, cloud_x = fit_cloud(X, "X", self.scale, dtype=float)
        encoding_y, cloud_y = fit_cloud(Y, "Y", self.scale, dtype=float)
        rows = max(len(cloud_x), len(cloud_y))
        if rows > MAX_ROWS[self.solver]:
            fix = "solver=structured" if self.solver == "cvxpy" else "a subsample, or RGMAligner"
            raise InputError(f"solver={self.solver} is limited to {MAX_ROWS[self.solver]} rows, not {rows}; use {fix}")

        x = cloud_x.at_most(rows).points
        y = cloud_y.at_most(rows).points
        kernel_x = kernel_x.fit(x)
        kernel_y = kernel_y.fit(y)
        grams = kernel_x(x).numpy(), kernel_y(y).numpy()
        if self.solver == "cvxpy":
            solution = solve_cvxpy(*grams, weights)
        else:
            solution = solve_structured(*grams, weights, self.ridge)

        self.encoding_x_ = encoding_x
        self.encoding_y_ = encoding_y
        self.kernel_x_ = kernel_x
        self.kernel_y_ = kernel_y
        self.points_x_ = x.numpy()
        self.points_y_ = y.numpy()
        self.forward_coef_ = solution.forward
        self.backward_coef_ = solution.backward
        self.terms_ = solution.terms
        return self

    def _encode(self, X: Data) -> np.ndarray:
        check_is_fitted(self)
        return self.encoding_x_.encode(X, "X", type(self).__name__, float)

    def weights(self, X: Data) -> np.ndarray:
        """`[len(X), n]`: each row's weights over the training rows of Y. Some may be negative."""
        rows = self._encode(X)
        return _kernel_product(self.kernel_x_, rows, self.points_x_, self.forward_coef_)

    def integrate(self, function: Callable[[Any], Any], X: Data) -> Any:
        """The Monte Carlo integral (3.15) of `function`, which takes the rows of Y, over the image of X."""
        rows = self._encode(X)
        values = np.asarray(function(self.encoding_y_.decode(self.points_y_)), dtype=float)
        return _kernel_product(self.kernel_x_, rows, self.points_x_, self.forward_coef_ @ values).mean(0)

    def transform(self, X: Data) -> Any:
        """The kernel map (3.12) into the space of Y."""
        rows = self._encode(X)
        centre = self.points_y_.mean(0)
        mapped = _kernel_product(self.kernel_x_, rows, self.points_x_, self.forward_coef_ @ (self.points_y_ - centre))
        return self.encoding_y_.decode(centre + mapped, X)

    def inverse_transform(self, Y: Data) -> Any:
        """The kernel map into the space of X."""
        check_is_fitted(self)
        rows = self.encoding_y_.encode(Y, "Y", type(self).__name__, float)
        centre = self.points_x_.mean(0)
        mapped = _kernel_product(self.kernel_y_, rows, self.points_y_, self.backward_coef_ @ (self.points_x_ - centre))
        return self.encoding_x_.decode(centre + mapped, Y)
