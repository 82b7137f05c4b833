"""How each kind of estimator is fitted and judged."""

from typing import Any

from rgm_sdrl.align.aligner import RGMAligner
from rgm_sdrl.datasets.records import Clouds, Labelled
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.config import Config
from rgm_sdrl.experiments.tasks.alignment import Alignment, Bounds
from rgm_sdrl.experiments.tasks.base import Task
from rgm_sdrl.experiments.tasks.inference import Inference
from rgm_sdrl.experiments.tasks.reduction import Reduction
from rgm_sdrl.experiments.tasks.sampling import Sampling
from rgm_sdrl.inference.posterior import Posterior
from rgm_sdrl.rgm.convex import ConvexRGM
from rgm_sdrl.rgm.gromov import GromovWasserstein
from rgm_sdrl.sample.sampler import RGMSampler


def task_for(estimator: Any, data: Clouds | Labelled, config: Config) -> Task:
    method = config["choices"]["method"]
    dataset = config["choices"]["dataset"]
    if isinstance(estimator, GromovWasserstein):
        return Bounds(estimator, data, config["seed"])
    if isinstance(data, Clouds):
        if not isinstance(estimator, RGMAligner | ConvexRGM):
            raise InputError(
                f"dataset={dataset} is two clouds, which method={method} cannot take; use rgm, convex or gw"
            )
        return Alignment(estimator, data)
    if isinstance(estimator, Posterior):
        return Inference(estimator, data)
    if isinstance(estimator, RGMSampler):
        return Sampling(estimator, data, config["compare"], config.get("report_target"), config.get("statistic_rows"))
    if isinstance(estimator, RGMAligner | ConvexRGM):
        raise InputError(f"method={method} needs two clouds, but dataset={dataset} is one; try dataset=pair")
    if data.y is None:
        raise InputError(
            f"method={method} needs a response; name its column with dataset.target=NAME, or add y to the file"
        )
    return Reduction(estimator, data, config["compare"], config.get("statistic_rows"))
