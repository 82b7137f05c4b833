"""A prior that is any object which can sample and give a density. Its bounds are found from that density."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.draws import departure
from rgm_sdrl.inference.metropolis import moved
from rgm_sdrl.inference.simulator import global_seeds
from rgm_sdrl.inference.support import CHECKED_DRAWS, not_a_box, points_of_box
from rgm_sdrl.inference.values import read_values

_HALVINGS = 60


def _method(prior: Any, *names: str) -> Callable[..., Any]:
    for name in names:
        if callable(getattr(prior, name, None)):
            return getattr(prior, name)
    raise InputError(
        "prior must be a distribution of SciPy or torch, an object with sample(n) and log_prob(theta), "
        f"a list or a dict of those, or None with bounds; not {prior!r}"
    )


class OwnPart:
    factor = None

    def __init__(self, prior: Any) -> None:
        self.prior = prior
        self.sampler = _method(prior, "sample", "rvs")
        self.density = _method(prior, "log_prob", "logpdf")
        rng = np.random.default_rng(0)
        with global_seeds(0):
            #: Its density gets theta in the container that it gives theta in.
            self.example = self._sample(2, rng)
            draws, guides = self.draw(CHECKED_DRAWS, rng), self.draw(CHECKED_DRAWS, rng)
            self.names = read_values(self.example, "the prior's sample").names
            self._check_draws(draws, rng)
            self.bounds = self._edges(np.vstack([draws, guides]))
            walked = moved(draws, self._bounded_log_prob, guides, rng)
            if departure(walked, lambda count, _: self.draw(count, rng)) is not None:
                raise InputError(
                    f"the density of the prior {type(prior).__name__} is not that of its samples; "
                    "check both, and that the density is -inf outside its bounds"
                )

    def _sample(self, count: int, rng: np.random.Generator) -> Any:
        parameters = inspect.signature(self.sampler).parameters
        options = {name: rng for name in ("rng", "random_state") if name in parameters}
        try:
            if "size" in parameters:
                return self.sampler(size=count, **options)
            return self.sampler((count,) if "sample_shape" in parameters else count, **options)
        except (TypeError, ValueError) as error:
            raise InputError(f"the prior cannot give {count} samples ({error}); correct it") from error

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        draws = read_values(self._sample(count, rng), "the prior's sample").array
        if count > 1 and draws.shape[:1] != (count,):
            raise InputError(f"the prior gave the shape {draws.shape} for {count} samples; give a row for each")
        return draws.reshape(count, -1)

    def _contained(self, theta: np.ndarray) -> Any:
        if isinstance(self.example, pd.DataFrame):
            return pd.DataFrame(theta, columns=self.example.columns)
        if isinstance(self.example, Mapping):
            return dict(zip(self.example, theta.T))
        theta = theta.reshape(len(theta), *np.shape(self.example)[1:])
        return torch.tensor(theta).to(self.example) if isinstance(self.example, torch.Tensor) else theta

    def log_prob(self, theta: np.ndarray) -> np.ndarray:
        try:
            with np.errstate(all="ignore"):
                output = self.density(self._contained(theta))
        except ValueError:  # as torch raises for a point outside the support
            halves = np.array_split(theta, 2)
            return np.concatenate(list(map(self.log_prob, halves))) if len(theta) > 1 else np.array([-np.inf])
        values = read_values(output, "the prior's density").array
        if values.size % len(theta):
            raise InputError(f"the prior's density has {values.size} value(s) for {len(theta)} rows; give one for each")
        return np.nan_to_num(values.reshape(len(theta), -1).sum(1), nan=-np.inf, neginf=-np.inf)

    def _bounded_log_prob(self, theta: np.ndarray) -> np.ndarray:
        is_within = np.all((theta >= self.bounds[0]) & (theta <= self.bounds[1]), axis=1)
        return np.where(is_within, self.log_prob(theta.clip(*self.bounds)), -np.inf)

    def _check_draws(self, draws: np.ndarray, rng: np.random.Generator) -> None:
        name = type(self.prior).__name__
        if np.all(draws == draws.round(), axis=0).any():
            raise InputError(
                f"the prior {name} gives whole numbers, but parameters must be continuous; round in the simulator"
            )
        if not np.isfinite(self.log_prob(draws)).all():
            raise InputError(f"the prior {name} has no log density at its own samples; it must take a row for each")
        if np.isneginf(self.log_prob(points_of_box(draws, rng))).any():
            raise not_a_box(f"that of {name}, whose density is 0 in parts of its box")

    def _edges(self, draws: np.ndarray) -> np.ndarray:
        """Where the density ends beyond each parameter's extreme draws, if it does within their range's length."""
        width = draws.shape[1]
        rows, places = np.arange(2 * width), np.tile(np.arange(width), 2)
        extremes = draws[np.concatenate([draws.argmin(0), draws.argmax(0)])]

        def has_density(values: np.ndarray) -> np.ndarray:
            points = extremes.copy()
            points[rows, places] = values
            return self.log_prob(points) > -np.inf

        signs = np.repeat([-1, 1], width)
        inner = extremes[rows, places]
        outer = inner + signs * np.ptp(draws, axis=0)[places]
        is_open = has_density(outer)
        for _ in range(_HALVINGS):
            middle = (inner + outer) / 2
            is_inside = has_density(middle)
            inner, outer = np.where(is_inside, middle, inner), np.where(is_inside, outer, middle)
        return np.where(is_open, signs * np.inf, inner).reshape(2, width)
