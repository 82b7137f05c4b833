"""Chooses the one pair of maps that the aligner keeps."""

from dataclasses import dataclass, field

from rgm_sdrl.align.neighbours import relative_spacing
from rgm_sdrl.align.scoring import Score, Scorer
from rgm_sdrl.rgm.training import TrainedMaps

#: Two matchings this far apart are different answers.
DIFFERENT = 0.5
#: A lead is the difference of two scores, divided by 1 minus the better one. Below this, two answers are tied.
TIE = 0.03
# A tie is broken among the candidates that trail by less than this.
_CONTENDING = 0.2
# Below this relative spacing, rows lie on their twins. A map whose spacing is this much larger has missed them.
SPACING_OF_TWINS = 0.65
_FARTHER = 0.25
_MOST_COLUMNS_FOR_TWINS = 7


@dataclass
class Selection:
    kept: Score
    #: Of every candidate, the kept one included.
    scores: list[Score]
    #: Those that are known to be worse, whatever their agreement.
    beaten: list[Score] = field(default_factory=list)

    @property
    def rivals(self) -> list[Score]:
        """The candidates that give a different answer."""
        return [score for score in self.scores if score.distance(self.kept) > DIFFERENT and score not in self.beaten]

    def leads(self, free: bool = False) -> dict[Score, float]:
        """Over each rival. With `free`, rows need not be matched one to one."""
        kept = self.kept
        unexplained = max(1 - kept.agreement, 1e-6)
        return {
            rival: (kept.free_total - rival.free_total if free else kept.total - rival.total) / unexplained
            for rival in self.rivals
        }

    def lead(self, free: bool = False) -> float:
        """Over the best rival, or 1 without any."""
        return min(self.leads(free).values(), default=1.0)


def _row_for_row(scores: list[Score], scorer: Scorer) -> Selection | None:
    """If both clouds hold the very same rows, only the right map lays each on its twin, however symmetric they are."""
    if scorer.pairs or min(scorer.problem.x.width, scorer.problem.y.width) > _MOST_COLUMNS_FOR_TWINS:
        return None
    spacings = {score: relative_spacing(score.maps, scorer.problem) for score in scores}
    best = min(scores, key=spacings.__getitem__)
    if not spacings[best] < SPACING_OF_TWINS:
        return None
    return Selection(best, scores, [score for score in scores if spacings[score] > spacings[best] + _FARTHER])


def _is_more_exact(of_least_loss: Score, best: Score) -> bool:
    """The agreement, on its few rows, can miss a mirrored minor axis. The loss and the residual together outvote it."""
    is_contending = best.total - of_least_loss.total < _CONTENDING * (1 - best.agreement)
    return is_contending and of_least_loss.distance(best) < DIFFERENT and of_least_loss.residual < best.residual


def select(candidates: TrainedMaps, scorer: Scorer, by_loss: bool) -> Selection:
    """The trained pair with the lowest loss if `by_loss`; otherwise the pair whose matching agrees best."""
    trained = [scorer.score(maps) for maps in candidates.trained.values()]
    proposed = [scorer.score(maps) for maps in candidates.proposed]
    if by_loss:
        return Selection(trained[0], trained + proposed)

    untrained = [] if candidates.untrained is None else [scorer.score(candidates.untrained)]
    scores = trained + proposed + untrained
    # Maps that give the very same matching agree equally, and then the more exact one is better.
    by_residual = sorted(scores, key=lambda score: score.residual)
    best = max(by_residual, key=lambda score: score.total)

    if scorer.is_wide:
        # The scorer sees only the leading axes, so it misses errors on the others. An orthogonal proposal was fitted
        # on all axes, so among maps that give the same answer it is the most exact.
        same_answer = [score for score in proposed if score.distance(best) < DIFFERENT]
        return Selection(same_answer[0] if same_answer else best, scores)

    by_twins = _row_for_row(scores, scorer)
    if by_twins is not None:
        return by_twins
    if Selection(best, scores).lead() < TIE:
        contending = [score for score in by_residual if best.total - score.total < _CONTENDING * (1 - best.agreement)]
        best = max(contending, key=scorer.local_agreement, default=best)
    if best in trained and _is_more_exact(trained[0], best):
        best = trained[0]
    return Selection(best, scores)
