"""A few Gaussian features of x that keep what x says about y."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data, holds_images
from rgm_sdrl.columns.privacy.policy import ProtectLike
from rgm_sdrl.columns.response import count_classes, filled, labelled_rows, response_numbers
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.columns.scaling import Scaling
from rgm_sdrl.errors import InputError, check_number, listed
from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.importances import importances
from rgm_sdrl.estimators.neural import NeuralReducer, alike, scaled_for
from rgm_sdrl.estimators.reducer import TrainingSet
from rgm_sdrl.estimators.response_kind import response_kind
from rgm_sdrl.measures.names import DiscrepancyLike
from rgm_sdrl.networks import NetworkLike
from rgm_sdrl.rows import Inputs
from rgm_sdrl.sdrl.fitting import Fitted, fit_networks, sufficient_count
from rgm_sdrl.sdrl.readout.gaussianizer import Gaussianizer
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.sdrl.tables.fitting import fit_table
from rgm_sdrl.training.context import fits
from rgm_sdrl.training.optimizers import OptimizerLike
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer
from rgm_sdrl.validation.choices import Choice, Choices

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def _may_have_classes(model: "SDRL") -> bool:
    """Once it is fitted to numbers, `classes_` raises the error that names the cause and the fix."""
    return len(model.classes_) > 0 if hasattr(model, "response_") else model.response != "numbers"


@dataclass(repr=False, eq=False)
class SDRL(NeuralReducer):
    """Learns a few Gaussian features R(x) that keep what x says about y.

    It minimizes (4) of the SDRL paper (a later version is arXiv:2006.05865):

        -dependence(R(x), y) + lam * pull(R(x) -> N(0, I))

    Parameters:
        n_components: The number of features, or "auto" to choose it on held-out rows.
        recipe: "direct" (ours), "stable", "printed" or "authors". It fills every option that is left as None.
        lam: The weight of the pull.
        dependence: "likelihood" (ours, for tables), "dcov", "dcor", "rv", "biased_rv", "bounded" or "r2".
        reference: What the features are pulled to: "gaussian", "sphere" or "uniform".
        pull: A particle flow ("kl", "js" or "chi2"), or "direct", which minimizes `discrepancy`.
        discrepancy: The distance to the reference that `pull="direct"` minimizes.
            None is the energy distance, or with the likelihood a sliced Wasserstein distance.
        step_size: How far the particle flow moves its particles: one number, or one for each stage.
        step_milestones: The fractions of the run at which those stages change.
        max_move: A cap on each particle's move, or False for no cap.
        particle_steps: The paper's T1: how often the critic and the particles step for each batch.
        classifier_weight: The weight of a linear classifier's cross-entropy (SDRL+CN).
        regularize: With the likelihood: whether the network is regularized, and a linear map may take its place.
        network: R: a spec, a name, or your own `factory(inputs, outputs)`. None is an MLP, or DenseNet-20 for images.
        critic: The network whose gradient the particle flow follows.
        optimizer: The optimizer of R: "adam", "adamw", "sgd" or a spec.
        critic_optimizer: The optimizer of the critic.
        response: "classes", "numbers" or "auto".
        standardize: Whether x and y are scaled.
        augment: Whether images are cropped and flipped.
        validation_fraction: The share of the rows that is held out. The likelihood takes such shares in turn.
        trainer: The length, batch size and device.
        random_state: The seed.
        gaussianize: Whether an invertible last step brings the features nearer to the Gaussian.
        class_weight: "balanced", or a weight for each class.
        protect: Whether names, e-mail addresses and other identifiers are left out, so that the model stores none.
            A dict says of some columns that they are identifiers (True) or public (False).

    Attributes:
        n_components_ (int): The number of features.
        settings_ (dict): The options as the recipe filled them in.
        choices_ (Choices): What was tried, what won, and by how much.
        linear_ (bool): Whether a linear map was kept in place of the network.
        feature_importances_ (ndarray): Each column's share in the prediction.
        best_step_ (int): The step whose weights were kept.
        history_ (DataFrame): The terms, step by step.
        columns_ (DataFrame): How each column was read.

    Examples:
        >>> X = np.random.default_rng(0).normal(size=(200, 5))
        >>> SDRL(n_components=1, trainer=Trainer(steps=20), random_state=0).fit_transform(X, X[:, 0] ** 2).shape
        (200, 1)
    """

    n_components: int | str = 2
    _: KW_ONLY
    recipe: str = "direct"
    lam: float | None = None
    dependence: str | None = None
    reference: str | None = None
    pull: str | None = None
    discrepancy: DiscrepancyLike | None = None
    step_size: float | Sequence[float] | None = None
    step_milestones: Sequence[float] = ()
    max_move: float | None = None
    particle_steps: int = 1
    classifier_weight: float = 0.0
    regularize: bool | None = None
    network: NetworkLike = None
    critic: NetworkLike = None
    optimizer: OptimizerLike = "adam"
    critic_optimizer: OptimizerLike = "adam"
    response: str = "auto"
    standardize: bool | None = None
    augment: bool = False
    validation_fraction: float | None = None
    trainer: Trainer | None = None
    random_state: RandomState = None
    gaussianize: bool | None = None
    class_weight: str | dict[Any, float] | None = None
    protect: ProtectLike = True

    saved_attributes = (
        *NeuralReducer.saved_attributes,
        *("gaussianizer_", "predictor_", "feature_importances_", "settings_", "best_step_", "linear_", "choices_"),
    )

    def _response_kind(self, X: Data, y: Data, groups: Data = None) -> Choice:
        few_are_classes = self.recipe != "direct" or self.classifier_weight or self.class_weight or holds_images(X)
        return response_kind(X, y, self.response, groups, bool(few_are_classes))

    def settings_for(self, X: Data, y: Data, kind: Choice | None = None) -> Settings:
        """The options, checked and with the recipe's choices for such data filled in."""
        kind = kind or self._response_kind(X, y)
        return Settings.of(self, holds_images(X), count_classes(y) if kind.winner == "classes" else 0)

    def fit(self, X: Data, y: Data = None, sample_weight: Data = None, *, groups: Data = None) -> Self:
        """X holds images, or rows (sparse, or with text, dates and missing values); y holds classes or numbers.

        Rows of one group, such as one patient's visits, are held out together. `groups` is an id for each row, or the
        name of a column, which is then no feature. None looks for a person's repeating id in X, and False for nothing.
        """
        self._fit_each([self], [TrainingSet(X, y, groups)], sample_weight)
        return self

    @fits
    def _fit_each(self, models: Sequence[Self], data: Sequence[TrainingSet], weights: Data = None) -> None:
        kind = self._response_kind(*data[0])
        settings = self.settings_for(data[0].X, data[0].y, kind)
        folds = [self._encode(each, weights, settings) for each in data]
        for together in [folds] if alike(folds) else [[fold] for fold in folds]:
            for fold, fitted in zip(together, self._train(together, settings)):
                models[folds.index(fold)]._keep(fitted, fold, settings, kind)

    def _encode(self, data: TrainingSet, weights: Data, settings: Settings) -> Fold:
        scaling: Scaling = "none"
        if settings.recipe.standardize:
            scaling = "tempered" if settings.recipe.regularize else "columns"
        kind = "classes" if settings.classes else "numbers"
        fold = Fold.of(data.X, data.y, kind, scaling, weights=weights, protect=self.protect, groups=data.groups)
        return scaled_for(settings.network, fold.with_class_weight(self.class_weight))

    def _train(self, folds: Sequence[Fold], settings: Settings) -> list[Fitted]:
        seeds = Seeds(self.random_state)
        count = None if self.n_components == "auto" else folds[0].check_components(self.n_components)
        if settings.recipe.dependence == "likelihood":
            return [fit_table(fold, count, settings, self.trainer, seeds) for fold in folds]
        if count is not None:
            return fit_networks(folds, count, settings, self.trainer, seeds)
        fitted = []
        for fold in folds:
            choice = sufficient_count(fold, settings, self.trainer, Seeds(seeds["auto"]))
            (own,) = fit_networks([fold], choice.winner, settings, self.trainer, seeds)
            fitted.append(replace(own, choices={"n_components": choice}))
        return fitted

    def _keep(self, fitted: Fitted, fold: Fold, settings: Settings, kind: Choice) -> None:
        self.settings_ = settings.record(fitted.trained.network.out_shape[0])
        self.best_step_ = fitted.trained.step
        grouping = {"groups": fold.grouping} if fold.grouping else {}
        self.choices_ = Choices({"response": kind} | grouping | fitted.choices)
        self.linear_ = False
        self.gaussianizer_: Gaussianizer | None = None
        self._keep_network(fold, fitted.trained)  # its snapshots are of the bare network
        self.linear_ = self.choices_.get("features") == "linear"
        self.gaussianizer_ = fitted.gaussianizer
        self.predictor_ = fitted.predictor
        if fold.x.ndim == 2:
            self.feature_importances_ = importances(fold, self.network_, lambda x: self.predictor_(self._outputs(x)[1]))

    def _outputs(self, x: Inputs) -> tuple[np.ndarray, np.ndarray]:
        """The features, and what the predictor reads. Out of fold it is fitted before the Gaussianizer."""
        plain = self._apply_network(x)
        features = plain if self.gaussianizer_ is None else self.gaussianizer_(plain)
        return features, plain if self.settings_["dependence"] == "likelihood" else features

    def _features(self, x: Inputs) -> np.ndarray:
        return self._outputs(x)[0]

    def _expected(self, X: Data) -> np.ndarray:
        x = self._inputs(X)
        if self.predictor_ is None:
            raise InputError("this model was saved before SDRL could predict; fit it again")
        return self.predictor_(self._outputs(x)[1])

    @property
    def classes_(self) -> np.ndarray:
        if self.response_.classes is None:
            raise AttributeError("y holds numbers, so there are no classes; set response='classes' if they are labels")
        return self.response_.classes

    def predict(self, X: Data) -> Any:
        """The likeliest class or the expected y, in y's own units and type, from the features alone."""
        expected = self._expected(X)
        return self.response_.decode(expected)

    def predict_quantiles(self, X: Data, quantiles: float | Sequence[float] = (0.05, 0.5, 0.95)) -> np.ndarray:
        """Quantiles of y for each row, in y's own units and type. The outer two of the default span a 90% interval.

        The shape is `[rows, quantiles]`, or `[rows, columns of y, quantiles]` if y has several.
        """
        levels = [check_number("each quantile", level, positive=True, below=1) for level in listed(quantiles)]
        if not levels:
            raise InputError("quantiles is empty; give some, such as [0.05, 0.5, 0.95]")
        check_is_fitted(self)
        if self.response_.classes is not None:
            raise InputError("y holds classes, which have no quantiles; use predict_proba, or set response='numbers'")
        if self.predictor_ is None or self.predictor_.distribution is None:
            raise InputError(
                "this model has no quantiles, since it held no rows out or was saved by an earlier version; "
                "fit it again, with validation_fraction above 0"
            )
        _, read = self._outputs(self._inputs(X))
        return self.response_.decode_quantiles(self.predictor_.quantiles(read, np.array(levels)))

    @available_if(_may_have_classes)
    def predict_proba(self, X: Data) -> np.ndarray:
        """A column for each of `classes_`."""
        return self._expected(X)

    def plot(self, X: Data, y: Data = None) -> "Figure":
        """The features of these rows, coloured by y, and their quantiles against the Gaussian's."""
        from rgm_sdrl.drawing.views import features_figure

        features = np.asarray(self.transform(X))
        if y is None:
            return features_figure(features)
        y = in_order_of(X, y, "y")
        rows = labelled_rows(y, len(features))
        colours = response_numbers(y)[:, 0] if self.response_.classes is None else filled(y).astype(str)
        return features_figure(features if rows is None else features[rows], colours)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn asks before it sees y, and stratifies folds only for a classifier whose y has discrete values.
        numbers = self.response_.classes is None if hasattr(self, "response_") else self.response == "numbers"
        tags.estimator_type = "regressor" if numbers else "classifier"
        tags.classifier_tags = ClassifierTags()  # read wherever there is a predict_proba
        tags.regressor_tags = RegressorTags() if numbers else None
        return tags
