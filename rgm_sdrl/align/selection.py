"""Chooses the one pair of maps that the aligner keeps."""

from dataclasses import dataclass

from rgm_sdrl.align.scoring import Score, Scorer
from rgm_sdrl.rgm.training import TrainedMaps

#: Two matchings this far apart are different answers.
DIFFERENT = 0.5
#: A lead is the difference of two scores, divided by 1 minus the better one. Below this, two answers are tied.
TIE = 0.03
# A tie is broken among the candidates that trail by less than this.
_CONTENDING = 0.2


@dataclass
class Selection:
    kept: Score
    #: Of every candidate, the kept one included.
    scores: list[Score]

    @property
    def rivals(self) -> list[Score]:
        """The candidates that give a different answer."""
        return [score for score in self.scores if score.distance(self.kept) > DIFFERENT]

    def lead(self, free: bool = False) -> float:
        """Over the best rival, or 1 without any. With `free`, rows need not be matched one to one."""
        kept = self.kept
        leads = [kept.free_total - rival.free_total if free else kept.total - rival.total for rival in self.rivals]
        return min(leads) / max(1 - kept.agreement, 1e-6) if leads else 1.0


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

    if Selection(best, scores).lead() < TIE:
        contending = [score for score in by_residual if best.total - score.total < _CONTENDING * (1 - best.agreement)]
        best = max(contending, key=scorer.local_agreement, default=best)
    return Selection(best, scores)
