"""SDRL's loss, and the learner that minimizes it."""

from torch import Tensor

from rgm_sdrl.estimators.neural import cross_entropy
from rgm_sdrl.measures.dependence import DEPENDENCES
from rgm_sdrl.networks.base import Network
from rgm_sdrl.sdrl.pulls import Pull
from rgm_sdrl.sdrl.recipes import Recipe
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.optimizers import Optimizer, OptimizerSpec


class SDRLLearner(Learner):
    """-dependence(R(x), y) + lam * pull(R(x)), plus the weighted cross-entropy of `classifier`, if any.

    With `regression`, which trains alongside, the dependence is measured on its prediction of y from R(x).
    """

    # The features should have unit variance. Distance covariance rewards their scale, and can run away.
    limit = 1e8

    def __init__(
        self,
        features: Network,
        pull: Pull,
        recipe: Recipe,
        optimizer: OptimizerSpec,
        classifier: tuple[float, Network] | None = None,
        regression: Network | None = None,
    ) -> None:
        trained = {"features": features}
        if regression is not None:
            trained["regression"] = regression
        if classifier is not None:
            trained["classifier"] = classifier[1]
        optimizers = {"features": Optimizer(optimizer, trained.values())}
        super().__init__(trained | pull.networks, optimizers | pull.optimizers)
        self.features = features
        self.pull = pull
        self.recipe = recipe
        self.classifier = classifier
        self.regression = regression
        self.dependence = DEPENDENCES[recipe.dependence]
        self.static &= pull.static

    def set_progress(self, progress: float) -> None:
        super().set_progress(progress)
        self.pull.set_progress(progress)

    def step(self, batch: Batch) -> dict[str, Tensor]:
        z = self.features(batch["x"])
        reference = batch["reference"]
        if "leading" in batch:
            z = z * batch["leading"]
            reference = reference * batch["leading"]
        measured = z if self.regression is None else self.regression(z)
        terms = {"dependence": self.dependence(measured, batch["y"]), "pull": self.pull(z, reference)}
        loss = self.recipe.lam_for(z.shape[-1]) * terms["pull"] - terms["dependence"]
        if self.classifier is not None:
            weight, classifier = self.classifier
            terms["cross_entropy"] = cross_entropy(classifier(z), batch["y"])
            loss = loss + weight * terms["cross_entropy"]
        self.optimizers["features"].descend(loss)
        return {"loss": loss, **terms, "mean_square": z.detach().square().mean((1, 2))}
