"""What every judge does: it rates a view, selects one of the candidate maps, and says whether to trust it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from rgm_sdrl.align.diagnosis import Findings
from rgm_sdrl.align.rivals import Rival
from rgm_sdrl.align.setting import Setting
from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.validation.choices import Choice

Search = Callable[[Problem], list[MapPair]]


@dataclass
class Decision:
    maps: MapPair
    findings: Findings
    rivals: list[Rival] = field(default_factory=list)
    #: Of two graphs: the partner of each node of X, if a known pair or the edges give one, or else -1.
    node_partners: np.ndarray | None = None


class Judge(ABC):
    """Of one kind of evidence, for two clouds under one view. Call `select`, and then `decide`."""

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
        return self.search(self.problem)

    @abstractmethod
    def view_loss(self) -> float:
        """From 0, where the clouds are alike under this view, to about 1."""

    @abstractmethod
    def select(self, candidates: Sequence[MapPair]) -> MapPair:
        """Any that were trained come first, in the order of their loss."""

    @abstractmethod
    def decide(self, maps: MapPair) -> Decision:
        """The verdict on the selected answer, which these maps give."""


def numbered(candidates: Sequence[MapPair]) -> dict[MapPair, str]:
    """A name of its own for each."""
    return {maps: f"{maps.origin} {number}" for number, maps in enumerate(candidates, 1)}
