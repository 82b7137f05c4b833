"""Judges as the paper does, by RGM's loss. The shapes then say whether to trust the winner."""

from rgm_sdrl.align.agreement import Score
from rgm_sdrl.align.judges.shape import ShapeJudge
from rgm_sdrl.validation.choices import Choice


class LossJudge(ShapeJudge):
    def _best(self) -> tuple[Score, Choice]:
        lowest = self.scores[0]
        return lowest, Choice(lowest.maps.origin, "the restart of the lowest loss")
