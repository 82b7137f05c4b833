"""RGM's input: two clouds, each with a cost between its own points."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from torch import Tensor

from rgm_sdrl.measures import Cost
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rgm.landmarks import Landmarks
from rgm_sdrl.rows import subsample

# With more columns than this on both sides, clouds are like embeddings: a few rows cannot show all their axes.
_WIDE_COLUMNS = 64
# With fewer columns, a row's length is too large a part of it to drop.
_FEWEST_COLUMNS_FOR_DIRECTIONS = 8
_MOST_ENTRIES_OF_A_LINEAR_MAP = 4096**2


@dataclass
class Problem:
    """Two clouds on the CPU, in scaled units.

    Attributes:
        x (Cloud): One cloud. `x.sample(1000)` is a tensor of up to 1,000 of its points.
        y (Cloud): The other.
        pairs (ndarray): Known (row of x, row of y), or None. `paired()` gives their points.
    """

    x: Cloud
    y: Cloud
    #: c_X and c_Y, before they are fitted to the clouds.
    costs: tuple[Cost, Cost]
    pairs: np.ndarray | None = None
    #: The seed of the landmarks.
    seed: int = field(default=0, kw_only=True)

    @cached_property
    def cost_x(self) -> Cost:
        return self.costs[0].fit(self.x.typical_points())

    @cached_property
    def cost_y(self) -> Cost:
        return self.costs[1].fit(self.y.typical_points())

    @cached_property
    def landmarks(self) -> tuple[Landmarks, Landmarks]:
        return Landmarks.of(self.x, self.seed), Landmarks.of(self.y, self.seed)

    @property
    def is_wide(self) -> bool:
        return min(self.x.width, self.y.width) > _WIDE_COLUMNS

    @property
    def has_telling_directions(self) -> bool:
        return min(self.x.width, self.y.width) >= _FEWEST_COLUMNS_FOR_DIRECTIONS

    @property
    def admits_linear_maps(self) -> bool:
        return self.x.width * self.y.width <= _MOST_ENTRIES_OF_A_LINEAR_MAP

    def paired(self, limit: float = np.inf) -> tuple[Tensor, Tensor]:
        """The points of at most `limit` known pairs, row for row. Without pairs, both are empty."""
        pairs = np.zeros((0, 2), int) if self.pairs is None else self.pairs[subsample(len(self.pairs), limit)]
        return self.x.points[pairs[:, 0]], self.y.points[pairs[:, 1]]
