"""What every judge does: it rates a view, selects one of the candidate maps, and says whether to trust it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from rgm_sdrl.align.diagnosis import Findings
from rgm_sdrl.align.refinement import Refinement
from rgm_sdrl.align.rivals import Rival
from rgm_sdrl.align.setting import Setting
from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.rgm.training import Setup, proposals_of
from rgm_sdrl.validation.choices import Choice, choose

#: Bending lowers the cost of a matching a little even between two samples of one cloud. It must save this share.
_WORTHWHILE_SAVING = 0.1


@dataclass
class Search:
    """An initializer, with all that it needs but the problem."""

    setup: Setup
    seed: int

    def propose(self, problem: Problem) -> list[MapPair]:
        return proposals_of(problem, self.setup, self.seed)

    def polish(self, problem: Problem, maps: MapPair) -> MapPair:
        return self.setup.start.polish(problem, maps, self.seed) if maps.are_affine else maps


@dataclass
class Decision:
    maps: MapPair
    findings: Findings
    rivals: list[Rival] = field(default_factory=list)
    #: Of two graphs: the partner of each node of X, if a known pair or the edges give one, or else -1.
    node_partners: np.ndarray | None = None

    def with_known_nodes(self, setting: Setting) -> "Decision":
        """An aligner of two graphs will only ever see these nodes, so it can keep the partners that are known."""
        if not len(setting.listed_pairs) or not setting.has_graphs:
            return self
        known = setting.known_partners()
        others = -1 if self.node_partners is None else self.node_partners
        return replace(self, node_partners=np.where(known < 0, others, known))


class Judge(ABC):
    """Of one kind of evidence, for two clouds under one view. Call `select` first, and `decide` last."""

    #: What `view_loss` measures, and whether that takes a search.
    view_basis: str
    searches_to_rate_a_view = True

    def __init__(self, setting: Setting, search: Search) -> None:
        self.setting = setting
        self.search = search
        #: What the search and the training may see.
        self.problem = setting.problem
        self.choices: dict[str, Choice] = {}

    @cached_property
    def proposals(self) -> list[MapPair]:
        return self.search.propose(self.problem)

    def for_the_groups_sizes(self) -> "Judge":
        """This judge, or one whose clouds are reweighted because their groups turn out to differ in size."""
        return self

    @abstractmethod
    def view_loss(self) -> float:
        """From 0, where the clouds are alike under this view, to about 1."""

    @abstractmethod
    def select(self, candidates: Sequence[MapPair]) -> MapPair:
        """Any that were trained come first, in the order of their loss."""

    def _weigh(self, refinement: Refinement) -> Choice:
        costs = {"start": refinement.costs_before, "refined": refinement.costs_after}
        return choose(costs, "held-out cost of a matching", errors=2, margin=_WORTHWHILE_SAVING * costs["start"].mean())

    def better_of(self, refinement: Refinement) -> MapPair:
        """The selected start, or the maps that were trained from it."""
        self.choices["maps"] = self._weigh(refinement)
        return refinement.maps if self.choices["maps"].winner == "refined" else refinement.start

    @abstractmethod
    def decide(self, maps: MapPair) -> Decision:
        """The verdict on the selected answer, which these maps give."""


def numbered(candidates: Sequence[MapPair]) -> dict[MapPair, str]:
    """A name of its own for each."""
    return {maps: f"{maps.origin} {number}" for number, maps in enumerate(candidates, 1)}
