"""Judges two networks by the edges that a matching of their nodes keeps, beside what a rewired network allows."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from rgm_sdrl.align.diagnosis import TIED, Findings
from rgm_sdrl.align.judges.base import Decision
from rgm_sdrl.align.judges.shape import ShapeJudge
from rgm_sdrl.align.matching import without_repeats
from rgm_sdrl.align.nodes.cores import CORE_NODES, Cores
from rgm_sdrl.align.nodes.growth import Matching, grown, with_lookalikes, with_unique_twins
from rgm_sdrl.align.nodes.networks import Side, sides_of
from rgm_sdrl.rgm import MapPair
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.choices import Choice

#: Of the edges that chance does not keep, a clear matching keeps the first share. Below the second, it is poor.
_CLEAR_LEAD = 0.6
_POOR_LEAD = 0.25
_TRIED_MAPS = 3
#: Two matchings tie if their overlaps differ by less than this, and they agree on less than this share of the nodes.
_SAME_OVERLAP = 0.01
_SAME_NODES = 0.4
_ADVICE = "give known pairs, or more of them, or the nodes' features"
_Growth = Callable[..., Matching]


def _tie(best: Matching, other: Matching) -> bool:
    return best.overlap - other.overlap < _SAME_OVERLAP and np.mean(other.partners == best.partners) < _SAME_NODES


class EdgeJudge(ShapeJudge):
    def _growths(self, x: Side, y: Side, candidates: Sequence[MapPair]) -> Iterator[tuple[str, _Growth]]:
        """From each source of seeds, which is named."""
        known = without_repeats(self.setting.known_partners())
        if (known >= 0).any():
            yield "the known pairs", partial(grown, x, y, known, known)
        cores = Cores(x.profiled(), y.profiled(), known)
        seeds = with_lookalikes(x, y, cores.seeds(cores.costs_by_features()))
        yield "the nodes' profiles", partial(grown, cores.x, cores.y, seeds, known)
        # The cores' blur can swap two like branches of a network. In an exact copy, the profiles tell those apart.
        yield "unique profiles", partial(grown, cores.x, cores.y, with_unique_twins(x, y, known), known)
        for number, maps in enumerate(candidates if in_use("seeds from the coordinates") else [], 1):
            seeds = cores.seeds(cores.costs_by_maps(maps, self.problem))
            yield f"coordinates {number}", partial(grown, x, y, seeds, known)

    def select(self, candidates: Sequence[MapPair]) -> MapPair:
        # The seeds come from this. Refined maps bend one network's coordinates onto the other's, and seed worse.
        self.start = super().select(candidates)
        return self.start

    def decide(self, maps: MapPair) -> Decision:
        x, y = sides_of(self.setting.inputs.X, self.setting.inputs.Y)
        by_chance = self._growths(x, y.rewired(), [])
        null = 0.0

        def lead(matching: Matching) -> float:
            return (matching.overlap - null) / max(1 - null, 1e-6)

        rivals = sorted(self.rivals, key=lambda score: -score.total)
        growths = {}
        found = {}
        for name, grow in self._growths(x, y, [self.start, *(score.maps for score in rivals)][:_TRIED_MAPS]):
            growths[name] = grow
            found[name] = grow()
            if rewired := next(by_chance, None):  # from the same source of seeds
                null = max(null, rewired[1]().overlap)
            # Known pairs rule out the rivals, and in a large network the cores would add little to them.
            if len(self.setting.listed_pairs) and len(x) > CORE_NODES and lead(found[name]) >= _CLEAR_LEAD:
                break
        winner = max(found, key=lambda name: found[name].overlap)
        self.choices["seeds"] = Choice(winner, "edges lost", {name: 1 - each.overlap for name, each in found.items()})

        best = found[winner]
        evidence = {"agreement": self.kept.agreement, "edge_overlap": best.overlap, "null_edge_overlap": null}
        measured = f"the matching keeps {best.overlap:.1%} of the edges, and chance {null:.1%}"
        if lead(best) < _CLEAR_LEAD:
            is_poor = lead(best) < _POOR_LEAD
            reason = f"{measured}; {_ADVICE}"
            findings = Findings("poor" if is_poor else "ambiguous", reason, evidence, max(lead(best), 0))
            # Edges that say nothing leave the nodes to their coordinates.
            return Decision(maps, findings, [], None if is_poor else best.partners)
        if any(_tie(best, other) for other in found.values() if other is not best):
            return Decision(maps, Findings("ambiguous", TIED, evidence), self.weighted_rivals(), best.partners)
        # Where neighbours are much alike, as in a lattice, a matching can slip along and still keep most edges.
        repeated = float(np.mean(growths[winner](lots=1).partners == best.partners))
        if repeated < _SAME_NODES:
            reason = f"{measured}, but a second try gives only {repeated:.0%} of the nodes the same partner; {_ADVICE}"
            return Decision(maps, Findings("ambiguous", reason, evidence, repeated), [], best.partners)
        return Decision(maps, Findings("clear", measured, evidence), [], best.partners)
