"""One judge for each kind of evidence. A fit has one, for the best evidence that it is given."""

import numpy as np

from rgm_sdrl.align.balancing import ENOUGH_PAIRS
from rgm_sdrl.align.judges.base import Decision, Judge, Search
from rgm_sdrl.align.judges.columns import ColumnJudge, may_share_columns
from rgm_sdrl.align.judges.edges import EdgeJudge
from rgm_sdrl.align.judges.loss import LossJudge
from rgm_sdrl.align.judges.meshes import MeshJudge
from rgm_sdrl.align.judges.pairs import FewPairsJudge, PairJudge
from rgm_sdrl.align.judges.shape import ShapeJudge
from rgm_sdrl.align.setting import Setting
from rgm_sdrl.rgm import Start
from rgm_sdrl.validation.splits import FOLDS

__all__ = ["Decision", "Judge", "Search", "judge_for"]


def judge_for(setting: Setting, start: Start) -> type[Judge]:
    X, Y = setting.inputs.X, setting.inputs.Y
    if setting.has_graphs and not X.lengths and not Y.lengths:
        return EdgeJudge
    if start.loss_decides:
        return LossJudge
    if len(setting.listed_pairs) >= ENOUGH_PAIRS and setting.problem.admits_linear_maps:
        return PairJudge
    if len(np.unique(setting.listed_pairs[:, 0])) >= FOLDS and setting.problem.admits_linear_maps:
        return FewPairsJudge
    if setting.problem.pairs is not None:
        return ShapeJudge
    if setting.has_graphs and X.faces is not None and Y.faces is not None:
        return MeshJudge
    if start.suits_any_view and setting.problem.admits_linear_maps and may_share_columns(setting):
        return ColumnJudge
    return ShapeJudge
