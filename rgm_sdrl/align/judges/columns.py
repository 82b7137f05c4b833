"""Judges two tables whose columns may be the same, though the user has not said so.

A name is no proof: two analyses each have a PC1, and a turned shape keeps its x and y. So the alignment that the
columns give competes with that of the shapes, by a measure that the sizes of the groups do not sway.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch

from rgm_sdrl.align.agreement import DIFFERENT
from rgm_sdrl.align.gaps import BASIS
from rgm_sdrl.align.judges.base import Decision, Judge
from rgm_sdrl.align.judges.shape import ShapeJudge
from rgm_sdrl.align.setting import Setting
from rgm_sdrl.align.shared_columns import common_names
from rgm_sdrl.errors import InputError
from rgm_sdrl.graphs import Graph
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.validation.choices import choose

#: Another answer than the shapes' is followed unless theirs brings the rows nearer, by this share of their gap.
_BENEFIT_OF_THE_DOUBT = 0.2
#: Nameless columns are worth trying if the rows as they are lie within this factor of that gap.
_NEAR = 1.7
_UNCONFIRMED = (
    "the columns that both sides seem to share were followed, but the shapes do not confirm them; "
    "if they measure the same things, give them as shared, and if not, set shared=False"
)


def may_share_columns(setting: Setting) -> bool:
    """Whether some have the same name, or none has a name and they are equally many."""
    inputs = setting.inputs
    if inputs.shared is not None or isinstance(inputs.X, Graph) or isinstance(inputs.Y, Graph):
        return False
    x, y = setting.schemas
    widths = {x.width, y.width, setting.problem.x.width, setting.problem.y.width}
    return bool(common_names(x, y)) or (not x.names and not y.names and len(widths) == 1)


class ColumnJudge(ShapeJudge):
    #: Whether the columns were followed, and if so, whether the shapes give the same answer.
    is_followed = False
    is_confirmed = False

    def for_the_groups_sizes(self) -> Judge:
        """Named columns say more of them than the shapes do."""
        return self if common_names(*self.setting.schemas) else super().for_the_groups_sizes()

    def _unmoved(self) -> MapPair:
        """Each row keeps its numbers."""
        x, y = self.setting.encodings

        def forward(rows: torch.Tensor) -> torch.Tensor:
            return torch.from_numpy(y.encode(x.decode(rows[0].numpy())))[None]

        def backward(rows: torch.Tensor) -> torch.Tensor:
            return torch.from_numpy(x.encode(y.decode(rows[0].numpy())))[None]

        return MapPair(forward, backward)

    def _columns(self, by_shape: MapPair) -> list[tuple[object, object]]:
        """Those of the same name. Nameless ones only tell a few clusters apart, if they lie together already."""
        if names := common_names(*self.setting.schemas):
            return [(name, name) for name in names]
        if not self.null.has_few_clusters:
            return []
        if self.gaps(self._unmoved()).mean() > _NEAR * self.gaps(by_shape).mean():
            return []
        return [(place, place) for place in range(self.setting.schemas[0].width)]

    def select(self, candidates: Sequence[MapPair]) -> MapPair:
        by_shape = super().select(candidates)
        columns = self._columns(by_shape)
        if not columns:
            return by_shape
        try:
            informed = ShapeJudge(self.setting.sharing(columns), self.search)
        except InputError:  # they are constant, or take too few values to match rows
            return by_shape
        by_columns = informed.select(informed.proposals)
        gaps = {"followed": self.gaps(by_columns), "ignored": self.gaps(by_shape)}
        self.is_confirmed = self.scorer.score(by_columns).distance(self.kept) < DIFFERENT
        margin = 0 if self.is_confirmed else _BENEFIT_OF_THE_DOUBT * gaps["ignored"].mean()
        self.choices["common columns"] = choose(gaps, BASIS, margin=margin)
        self.is_followed = self.choices["common columns"].winner == "followed"
        if not self.is_followed:
            return by_shape
        self.choices["start"] = informed.choices["start"]
        self.problem = informed.problem
        return by_columns

    def decide(self, maps: MapPair) -> Decision:
        decision = super().decide(maps)
        if not self.is_followed or (self.is_confirmed and decision.findings.verdict != "ambiguous"):
            return decision
        findings = replace(decision.findings, verdict="ambiguous", reason=_UNCONFIRMED, trust=1.0)
        return Decision(maps, findings, decision.rivals if self.is_confirmed else [])
