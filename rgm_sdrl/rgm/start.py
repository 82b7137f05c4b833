"""The contract of an initializer. The aligner's own are in `rgm_sdrl.align.initializers`."""

from collections.abc import Sequence
from dataclasses import dataclass

from rgm_sdrl.rgm.maps import MapPair
from rgm_sdrl.rgm.problem import Problem


class Start:
    """An initializer. This one proposes nothing, so the networks start from random weights, as in the paper.

    A subclass writes `propose(problem, count, seed)`, which returns a list of `MapPair`, the likeliest first. If all
    are affine, the aligner selects one and refines it. Otherwise, or under a loss of your own, the `count` restarts
    are fitted to the first of them and then trained, and affine pairs also compete as they are.
    """

    #: Whether the trained restart of the lowest loss is kept, as in the paper. Otherwise the clouds' shapes decide.
    loss_decides = False
    #: Whether `preprocess="auto"` may hand it other points than the rows as they are.
    suits_any_view = False

    def propose(self, problem: Problem, count: int, seed: int) -> Sequence[MapPair]:
        return []

    def polish(self, problem: Problem, maps: MapPair, seed: int) -> MapPair:
        """A more exact form of the proposal that was selected, where that costs too much to make for all of them."""
        return maps


@dataclass
class Proposed(Start):
    """The proposals that a search has already made."""

    proposals: Sequence[MapPair]

    def propose(self, problem: Problem, count: int, seed: int) -> Sequence[MapPair]:
        return self.proposals
