"""Missing values in the flow's continuous columns.

Such a column is a mixture: it is missing with a chance that depends on the earlier columns, and has a density
otherwise. A spline alone would blur the step between the two, and values that go missing together would not.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid
from torch.special import ndtr

from rgm_sdrl.flows.gaussian import normal_quantile

# A sampled missing value stays this far from the ends of its interval, so that rounding cannot fill it.
_MARGIN = 0.01
# Values often go missing together without exception. That takes large logits, which weight decay would hold back.
_LOGIT_GAIN = 4
_ALL = slice(None)


class MissingValues(nn.Module):
    """Tensors are `[columns, rows, ...]`, of the columns that have missing values; `slots` picks among those.

    Missing values rank below all others. In the table they have the ranks from 0 to their column's share of missing
    cells. The flow sends those to the ranks from 0 to the row's predicted chance of a missing cell.
    "Present" scores and points are normal scores among the values that are not missing.
    """

    shares: Tensor

    def __init__(self, columns: int, hidden: int, embedding: int) -> None:
        super().__init__()
        self.register_buffer("shares", torch.zeros(columns, 1))
        self.embedding = nn.Parameter(torch.randn(columns, 1, embedding))
        self.to_logit = nn.Parameter(torch.zeros(columns, hidden + 1, 1))

    def split(self, scores: Tensor, slots: slice = _ALL) -> tuple[Tensor, Tensor]:
        """Which cells are missing, and the present scores."""
        return split_missing(scores, self.shares[slots])

    def embed(self, missing: Tensor, slots: slice = _ALL) -> Tensor:
        return missing.unsqueeze(-1) * self.embedding[slots]

    def logits(self, hidden: Tensor, slots: slice = _ALL) -> Tensor:
        """Of the chance that each cell is missing."""
        return self.shares[slots].logit() + _LOGIT_GAIN * (hidden @ self.to_logit[slots])[..., 0]

    def to_gaussian(
        self, scores: Tensor, missing: Tensor, logits: Tensor, points: Tensor, log_ratios: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The mixture's points and log density ratios, from those of the present values."""
        image = _join(missing, ndtr(scores) / self.shares, points, logits.sigmoid())
        if_missing = logsigmoid(logits) - self.shares.log()
        if_present = logsigmoid(-logits) - (-self.shares).log1p() + log_ratios
        return image, torch.where(missing, if_missing, if_present)

    def present_points(self, points: Tensor, logits: Tensor) -> Tensor:
        return split_missing(points, logits.sigmoid())[1]

    def from_gaussian(self, points: Tensor, logits: Tensor, present_scores: Tensor, slots: slice) -> Tensor:
        """The scores of the mixture's `points`, given what they would be among the present values."""
        position = ndtr(points) / logits.sigmoid()
        return _join(position < 1, position.clamp(_MARGIN, 1 - _MARGIN), present_scores, self.shares[slots])


def split_missing(scores: Tensor, width: Tensor) -> tuple[Tensor, Tensor]:
    """Which scores lie in the first interval; and the others' scores among themselves, with 0 for those."""
    above = ndtr(-scores) / (1 - width)
    missing = above > 1
    return missing, torch.where(missing, 0, -normal_quantile(above))


def _join(missing: Tensor, position: Tensor, present: Tensor, width: Tensor) -> Tensor:
    """The inverse of `split_missing`. `position`, from 0 to 1, places a missing value within the first interval."""
    return normal_quantile(torch.where(missing, position * width, width + (1 - width) * ndtr(present)))
