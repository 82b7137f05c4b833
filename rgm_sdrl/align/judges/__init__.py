"""One judge for each kind of evidence. A fit has one, for the best evidence that it is given."""

from rgm_sdrl.align.judges.base import Decision, Judge
from rgm_sdrl.align.judges.edges import EdgeJudge
from rgm_sdrl.align.judges.loss import LossJudge
from rgm_sdrl.align.judges.meshes import MeshJudge
from rgm_sdrl.align.judges.pairs import FEWEST_PAIRS, PairJudge
from rgm_sdrl.align.judges.shape import ShapeJudge
from rgm_sdrl.align.setting import Setting
from rgm_sdrl.graphs import Graph
from rgm_sdrl.rgm import Start

__all__ = ["Decision", "Judge", "judge_for"]


def judge_for(setting: Setting, start: Start) -> type[Judge]:
    sides = setting.inputs.X, setting.inputs.Y
    if all(isinstance(side, Graph) and not side.lengths for side in sides):
        return EdgeJudge
    if start.loss_decides:
        return LossJudge
    if len(setting.listed_pairs) >= FEWEST_PAIRS and setting.problem.admits_linear_maps:
        return PairJudge
    if setting.problem.pairs is None and all(isinstance(side, Graph) and side.faces is not None for side in sides):
        return MeshJudge
    return ShapeJudge
