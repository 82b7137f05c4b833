"""The default fit on a table: trains both kinds of features, chooses, and fits the readout out of fold."""

import warnings
from dataclasses import replace
from functools import cache

import numpy as np

from rgm_sdrl.errors import LinearFeaturesWarning
from rgm_sdrl.estimators.base import apply_network
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.rows import ROWS_FOR_A_FIT
from rgm_sdrl.sdrl.fitting import Fitted
from rgm_sdrl.sdrl.readout.fitting import fit_gaussianizer, predictor_of_new_rows
from rgm_sdrl.sdrl.readout.judge import Judge, candidate_counts
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.sdrl.tables.linear import LinearMap
from rgm_sdrl.sdrl.tables.network import CrossFitted
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Trainer
from rgm_sdrl.validation.ablation import in_use


def fit_table(fold: Fold, components: int | None, settings: Settings, trainer: Trainer | None, seeds: Seeds) -> Fitted:
    """Without `components`, their number is chosen."""
    counts = candidate_counts(fold, components)
    network = CrossFitted(fold, counts, settings, trainer, seeds)
    sample = fold.unweighted(ROWS_FOR_A_FIT)
    sources: dict[str, LinearMap | CrossFitted] = {"network": network}
    if settings.recipe.regularize and in_use("the linear map"):
        linear = LinearMap.fit(sample, counts[-1])
        sources = {"linear": linear, "network": network}

    judge = Judge(fold)
    judged = {name: source.out_of_fold(judge.rows) for name, source in sources.items()}
    losses = cache(lambda name, count: judge.losses(judged[name][:, :count]))
    rivals = {count: {name: losses(name, min(count, sources[name].telling)) for name in sources} for count in counts}
    number = judge.number_of_features({count: min(rivals[count].values(), key=np.mean) for count in counts}, components)
    source = judge.choose(rivals[number.winner], errors=1)

    trained = network.trained(number.winner)
    if source.winner == "linear":
        message = "on held-out rows the network did no better than a linear map, so the features come from that"
        warnings.warn(message, LinearFeaturesWarning, stacklevel=2)
        trained = replace(trained, network=linear.network(number.winner))
        features = linear.out_of_fold(sample)[:, : number.winner]
    else:  # a mean over folds varies less than each fold's own features
        features = apply_network(trained.network, sample.x)
    gaussianizer = fit_gaussianizer(features, fold, source.winner == "network") if settings.recipe.gaussianize else None
    read = min(number.winner, sources[source.winner].telling)
    predictor = predictor_of_new_rows(lambda part: sources[source.winner].out_of_fold(part)[:, :read], fold)
    return Fitted(trained, gaussianizer, predictor, {"n_components": number, "features": source})
