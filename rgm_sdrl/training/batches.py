"""Batches as a function of the seed and the step alone, so that a resumed run needs no stream state."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.rows import Inputs, LazyRows
from rgm_sdrl.training.learner import Batch

Source = Callable[[int], Batch]
Sampler = Callable[[np.random.Generator, tuple[int, ...]], np.ndarray]


@dataclass
class Streamed:
    """Stands for a tensor of rows that are made on the host, a batch at a time."""

    rows: LazyRows
    device: torch.device

    @property
    def shape(self) -> tuple[int, ...]:
        return self.rows.shape

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> Tensor:
        return torch.from_numpy(self.rows[rows.cpu().numpy() if isinstance(rows, Tensor) else rows]).to(self.device)

    def to(self, device: torch.device) -> "Streamed":
        return Streamed(self.rows, device)


RowSource = Tensor | Streamed


def as_table(rows: Inputs, device: torch.device | None = None) -> RowSource:
    device = device or torch.device("cpu")
    return Streamed(rows, device) if isinstance(rows, LazyRows) else torch.from_numpy(rows).to(device)


def combined(*sources: Source) -> Source:
    return lambda step: {name: tensor for source in sources for name, tensor in source(step).items()}


class _Chunked(ABC):
    """Random numbers drawn on the host, `length` steps at a time: the same on every device."""

    def __init__(self, seed: int, length: int, device: torch.device) -> None:
        self.seed = seed
        self.length = length
        self.device = device
        self._number = -1
        self._chunk = torch.empty(0)

    @abstractmethod
    def _draw(self, rng: np.random.Generator) -> np.ndarray: ...

    def at(self, step: int) -> Tensor:
        number, position = divmod(step, self.length)
        if number != self._number:
            chunk = torch.from_numpy(self._draw(np.random.default_rng([self.seed, number])))
            if self.device.type == "cuda":
                chunk = chunk.pin_memory().to(self.device, non_blocking=True)
            self._number, self._chunk = number, chunk.to(self.device)
        return self._chunk[position]


class Rows(_Chunked):
    """Shuffled rows of some tables, as `[groups, batch_size, ...]`.

    The tables hold the groups (one for each fold, or one in all) end to end. An epoch's last batch
    is filled from its first, so no batch is short. With `weights`, rows are drawn in proportion to them.
    """

    def __init__(
        self,
        tables: Mapping[str, RowSource],
        sizes: Sequence[int],
        batch_size: int,
        seed: int,
        weights: Sequence[np.ndarray] | None = None,
    ) -> None:
        self.tables = tables
        self.sizes = sizes
        self.weights = weights
        self.batch_size = batch_size if weights is not None else min(batch_size, *sizes)
        self.whole = weights is None and all(size == self.batch_size for size in sizes)
        super().__init__(seed, math.ceil(max(sizes) / self.batch_size), next(iter(tables.values())).device)

    def _draw(self, rng: np.random.Generator) -> np.ndarray:
        count = self.length * self.batch_size
        starts = np.cumsum([0, *self.sizes])
        if self.weights is not None:
            orders = [start + rng.choice(len(p), count, p=p) for start, p in zip(starts, self.weights)]
        else:
            orders = [start + np.resize(rng.permutation(size), count) for start, size in zip(starts, self.sizes)]
        return np.concatenate([order.reshape(self.length, -1) for order in orders], axis=1)

    def __call__(self, step: int) -> Batch:
        shape = len(self.sizes), self.batch_size
        rows = slice(None) if self.whole else self.at(step)
        return {name: table[rows].view(*shape, *table.shape[1:]) for name, table in self.tables.items()}


class Noise(_Chunked):
    """Fresh draws of `sampler` for each step."""

    def __init__(self, name: str, sampler: Sampler, shape: tuple[int, ...], seed: int, device: torch.device) -> None:
        super().__init__(seed, min(64, 8_000_000 // math.prod(shape) + 1), device)
        self.name = name
        self.sampler = sampler
        self.shape = shape

    def _draw(self, rng: np.random.Generator) -> np.ndarray:
        return self.sampler(rng, (self.length, *self.shape)).astype(np.float32, copy=False)

    def __call__(self, step: int) -> Batch:
        return {self.name: self.at(step)}


def crop_and_flip(images: Tensor, uniform: Tensor, padding: int = 4) -> Tensor:
    """Shift each of `images [..., c, h, w]` by up to `padding`, and mirror half, by `uniform [..., 3]`."""
    flat = images.flatten(0, -4)
    draws = uniform.flatten(0, -2)
    count, _, height, width = flat.shape
    padded = torch.nn.functional.pad(flat, (padding,) * 4)
    corners = (draws[:, :2] * (2 * padding + 1)).long().clamp_max(2 * padding)
    rows = corners[:, :1] + torch.arange(height, device=flat.device)
    columns = corners[:, 1:] + torch.arange(width, device=flat.device)
    columns = torch.where(draws[:, 2:] < 0.5, columns.flip(1), columns)
    image = torch.arange(count, device=flat.device)[:, None, None]
    return padded[image, :, rows[:, :, None], columns[:, None, :]].permute(0, 3, 1, 2).reshape(images.shape)
