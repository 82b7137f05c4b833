"""SDRL's loss, and the learner that minimizes it."""

import torch
from torch import Tensor

from rgm_sdrl.estimators.neural import cross_entropy
from rgm_sdrl.measures.dependence import DEPENDENCES
from rgm_sdrl.networks.base import Network
from rgm_sdrl.networks.mlp import StackedMLP
from rgm_sdrl.sdrl.pulls import Pull
from rgm_sdrl.sdrl.settings import Recipe
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.optimizers import Optimizer, OptimizerSpec

#: (input noise, group lasso on the inputs). Noise suits redundant columns, and the lasso irrelevant ones.
#: With `regularize`, each trains as a replica of its own, and held-out rows choose among them.
REGULARIZERS = ((0.4, 0.0), (0.2, 0.003), (0.0, 0.01))


class SDRLLearner(Learner):
    """-dependence(R(x), y) + lam * pull(R(x)), plus the weighted cross-entropy of `classifier`, if any."""

    # The features should have unit variance. Distance covariance rewards their scale, and can run away.
    limit = 1e8

    def __init__(
        self,
        features: Network,
        pull: Pull,
        recipe: Recipe,
        optimizer: OptimizerSpec,
        classifier: tuple[float, Network] | None = None,
    ) -> None:
        trained = {"features": features} | ({"classifier": classifier[1]} if classifier else {})
        super().__init__(
            trained | pull.networks, {"features": Optimizer(optimizer, trained.values())} | pull.optimizers
        )
        self.features, self.pull, self.recipe, self.classifier = features, pull, recipe, classifier
        self.dependence = DEPENDENCES[recipe.dependence]
        self.static &= pull.static
        if recipe.regularize:
            strengths = torch.tensor(REGULARIZERS * (features.replicas // len(REGULARIZERS)), dtype=torch.float32)
            self.noise, self.sparsity = strengths.to(next(features.parameters()).device).T

    def set_progress(self, progress: float) -> None:
        super().set_progress(progress)
        self.pull.set_progress(progress)

    def step(self, batch: Batch) -> dict[str, Tensor]:
        if self.recipe.regularize:
            batch = {name: tensor.repeat_interleave(len(REGULARIZERS), 0) for name, tensor in batch.items()}
            batch["x"] = torch.addcmul(batch["x"], self.noise[:, None, None], batch["noise"])
        z = self.features(batch["x"])
        terms = {"dependence": self.dependence(z, batch["y"]), "pull": self.pull(z, batch["reference"])}
        loss = self.recipe.lam_for(z.shape[-1]) * terms["pull"] - terms["dependence"]
        if self.classifier is not None:
            weight, classifier = self.classifier
            terms["cross_entropy"] = cross_entropy(classifier(z), batch["y"])
            loss = loss + weight * terms["cross_entropy"]
        if self.recipe.regularize and isinstance(self.features, StackedMLP):
            loss = loss + self.sparsity * self.features.input_norms().sum(-1)
        self.optimizers["features"].descend(loss)
        return {"loss": loss, **terms, "mean_square": z.detach().square().mean((1, 2))}
