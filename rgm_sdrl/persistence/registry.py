"""The only classes that a stored model can name. These names are part of the format; their modules are not."""

from importlib import import_module
from typing import Any

_CLASSES_BY_MODULE = {
    "align.aligner": ["RGMAligner"],
    "align.rivals": ["Rival"],
    "align.views": ["View", "UnitRows", "CountComponents", "Geodesic", "GraphCoordinates"],
    "baselines.linear": ["PCA", "SparsePCA", "OLS"],
    "baselines.neural": ["CrossEntropyNetwork", "DCorAE"],
    "baselines.sliced": ["SIR", "SAVE"],
    "columns.codecs": ["Number", "Empty", "Whole", "Digits", "LongWhole", "Boolean", "Date", "Text"],
    "columns.encoding": ["Encoding"],
    "columns.outliers": ["Caps", "Tails"],
    "columns.piecewise": ["PiecewiseLinear"],
    "columns.powers": ["PowerTransform"],
    "columns.privacy.stand_ins": ["Identifier", "Phrase", "Code"],
    "columns.quantiles": ["QuantileTransform"],
    "columns.response": ["Response"],
    "columns.schema": ["Schema"],
    "flows.autoregressive": ["FlowArchitecture"],
    "flows.mixtures": ["MixtureArchitecture"],
    "flows.table": ["TableFlow"],
    "flows.trial_mixtures": ["TrialArchitecture"],
    "inference.curves": ["Curves"],
    "inference.densities": ["Conditional", "Reweighting", "Density"],
    "inference.novelty": ["Neighbourhood"],
    "inference.posterior": ["Posterior"],
    "inference.priors": ["Factor", "Prior"],
    "inference.reading": ["Layout"],
    "inference.scales": ["ParameterScale", "ValueScale"],
    "inference.statistics": ["Statistics"],
    "inference.trials": ["Channels", "TrialDensity"],
    "measures.costs": ["RBF", "Distance", "InnerProduct", "Polynomial", "Bilinear"],
    "measures.discrepancies": ["MMD", "Energy"],
    "measures.transport": ["Sinkhorn", "Wasserstein"],
    "networks.averaged": ["Averaged"],
    "networks.convnet": ["ConvNet"],
    "networks.densenet": ["DenseNet", "ImageDecoder"],
    "networks.flow": ["Flow"],
    "networks.mlp": ["MLP", "Residual"],
    "networks.pretrained": ["Pretrained", "Head"],
    "rgm.convex.estimator": ["ConvexRGM"],
    "rgm.gromov.bounds": ["GromovWasserstein", "GromovBounds"],
    "rgm.objective": ["Objective"],
    "rgm.terms": ["RoundTrip"],
    "sample.calendars": ["Calendar"],
    "sample.flow_model": ["FlowModel"],
    "sample.changes": ["AsBefore", "Difference"],
    "sample.histories.later_rows": ["LaterRows"],
    "sample.histories.model": ["HistoryModel"],
    "sample.network_model": ["NetworkModel"],
    "sample.reparametrization": ["Parts"],
    "sample.rules.kinds": ["Condition", "Bounded", "Key", "Lookup", "Exclusion", "OpenHours"],
    "sample.rules.sums": ["Formula"],
    "sample.sampler": ["RGMSampler"],
    "sdrl.estimator": ["SDRL"],
    "sdrl.readout.distribution": ["Distribution"],
    "sdrl.readout.gaussianizer": ["Gaussianizer"],
    "sdrl.readout.predictor": ["Predictor"],
    "sdrl.readout.tail_correction": ["TailCorrection"],
    "training.optimizers": ["Adam", "AdamW", "SGD"],
    "training.trainer": ["Trainer"],
    "validation.choices": ["Choice", "Choices"],
}
MODULES = {name: f"rgm_sdrl.{module}" for module, names in _CLASSES_BY_MODULE.items() for name in names}


def can_save(value: Any) -> bool:
    return MODULES.get(type(value).__name__) == type(value).__module__


def class_named(name: str) -> Any:
    return getattr(import_module(MODULES[name]), name)
