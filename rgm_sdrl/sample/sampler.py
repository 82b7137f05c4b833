"""A sampler and an embedding for one table: maps both ways between a Gaussian and the rows."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data, Matrix, dense
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.groups import Groups, read_groups
from rgm_sdrl.columns.privacy.blurring import blurred_table
from rgm_sdrl.columns.privacy.extremes import table_without_lone_extremes
from rgm_sdrl.columns.privacy.people import People
from rgm_sdrl.columns.privacy.policy import ProtectLike
from rgm_sdrl.columns.scaling import Scaling
from rgm_sdrl.columns.schema import Schema, as_pandas
from rgm_sdrl.errors import InputError, check_choice, check_count
from rgm_sdrl.estimators.base import Estimator
from rgm_sdrl.measures.names import CostLike, DiscrepancyLike
from rgm_sdrl.metrics.samples import SAMPLES
from rgm_sdrl.networks import NetworkLike
from rgm_sdrl.rgm import Start, Term
from rgm_sdrl.rgm.objective import EVALUATION_ROWS
from rgm_sdrl.sample import report
from rgm_sdrl.sample.flow_model import FlowModel
from rgm_sdrl.sample.grouping import has_histories, protection_for, sampler_groups
from rgm_sdrl.sample.histories.fitting import fit_histories
from rgm_sdrl.sample.histories.model import HistoryModel
from rgm_sdrl.sample.imputation import with_gaps_filled
from rgm_sdrl.sample.model import SamplerModel, Training
from rgm_sdrl.sample.model_choice import DEFAULT_LAM, chosen_model
from rgm_sdrl.sample.network_model import NetworkModel
from rgm_sdrl.sample.people_report import key_of_people, people_in, rows_of_new_people
from rgm_sdrl.training.context import fits
from rgm_sdrl.training.optimizers import OptimizerLike
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer
from rgm_sdrl.validation.choices import Choice, Choices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DEFAULT_COMPONENTS = 16
_SCALINGS: dict[bool | str, Scaling] = {True: "columns", False: "none", "range": "range"}
PLOTTED_COLUMNS = 12
_MOST_JUDGED_ROWS = 30_000


def _may_be_a_flow(sampler: "RGMSampler") -> bool:
    return isinstance(sampler.model_, FlowModel) if hasattr(sampler, "model_") else sampler.model != "networks"


def _warn_of_entities(schema: Schema) -> None:
    """Without an id, shops with their coordinates look just as people do, and only the user can tell."""
    if schema.person_columns and set(schema.person_columns).isdisjoint(schema.identifiers):
        names = [schema.label(place) for place in schema.person_columns]
        warnings.warn(
            f"the values of {', '.join(map(repr, names))} repeat together with others, and are protected as a "
            f"person's; if they are no one's, set protect={dict.fromkeys(names, False)}",
            stacklevel=4,
        )


@dataclass(repr=False, eq=False)
class RGMSampler(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Learns a map F from N(0, I) to a table's rows, and B back: a sampler and an embedding.

    It has two models. The default is ours: a normalizing flow, fitted by maximum likelihood and not by RGM's loss.
    The other is the paper's: two networks under `RGMAligner`'s loss, with the Gaussian as X. An option of the model
    that is not chosen is an error. Samples carry no formal guarantee of privacy.

    Parameters:
        n_components: The Gaussian's dimension for the networks. For the flow, the number of coordinates that
            `transform` gives: at most 16 by default, or "all".
        model: "flow", "networks" or "auto". That is the flow, unless `n_components` differs from the width, or there
            is another `cost`, `cost_y`, `discrepancy`, `network`, `network_back`, `n_init`, `init` or `scale`.
        lam: For the networks: the weight of each of the three penalties.
        lam_joint: For the networks: the weight of the joint penalty alone.
        lam_x: For the networks: the weight of the penalty on the Gaussian's marginal alone.
        lam_y: For the networks: the weight of the penalty on the rows' marginal alone.
        cost: For the networks: the cost between two points of the Gaussian's space.
        cost_y: For the networks: the cost between two rows, if it differs.
        discrepancy: For the networks: None is "energy".
        network: For the networks: F, as a spec or your own `factory(inputs, outputs)`. A `Flow` sizes the flow.
        network_back: For the networks: that of B, if it differs from that of F.
        optimizer: "adam", "adamw", "sgd" or a spec. For the flow, "adam" has a weight decay that suits the rows.
        n_init: For the networks: the number of restarts.
        init: For the networks: where they start, as in `RGMAligner`.
        scale: For the networks: True standardizes each column, and "range" sends the extremes to -1 and 1.
        trainer: The length, batch size and device. The flow finds its own length unless one is given.
        random_state: The seed, of `sample` too.
        terms: For the networks: further terms of the loss.
        lam_cycle: For the networks: the weight of our round trip, which removes speckle from images.
        condition_on: For the flow: columns that it draws first, so that `sample` can be given them at no cost.
        protect: Whether identifiers are replaced by made-up ones, and what fewer than five people have is hidden.
            False is for public data. A dict says of some columns that they are identifiers (True) or public (False).
        rules: For the flow: relations that every sample must keep, such as "end >= start", beside those that it finds.

    Attributes:
        model_: The fitted model. Its `name` is "flow" or "networks".
        choices_ (Choices): The model, the groups, and what was found of histories. Print it for the margins.
        n_components_ (int): The width of `transform`.
        aligner_ (RGMAligner): For the networks: F and B, between the Gaussian and the encoded rows.
        history_ (DataFrame): The loss, step by step.
        n_steps_ (int): The number of steps taken.
        columns_ (DataFrame): How each column was read, what was `replaced`, and how many values were `pooled`.
        people_ (list): The columns by which people were told apart. It is empty if each row counted as a person.
        rules_ (list): The relations that every sample keeps, in words.

    Examples:
        >>> Y = np.random.default_rng(0).normal(size=(100, 3))
        >>> sampler = RGMSampler(n_components=2, trainer=Trainer(steps=20), random_state=0).fit(Y)
        >>> sampler.sample(5).shape, sampler.transform(Y).shape
        ((5, 3), (100, 2))
    """

    n_components: int | str | None = None
    _: KW_ONLY
    model: str = "auto"
    lam: float = DEFAULT_LAM
    lam_joint: float | None = None
    lam_x: float | None = None
    lam_y: float | None = None
    cost: CostLike = "rbf"
    cost_y: CostLike | None = None
    discrepancy: DiscrepancyLike | None = None
    network: NetworkLike = None
    network_back: NetworkLike = None
    optimizer: OptimizerLike = "adam"
    n_init: int = 1
    init: Start | str = "random"
    scale: bool | str = True
    trainer: Trainer | None = None
    random_state: RandomState = None
    terms: Sequence[Term] = ()
    lam_cycle: float = 0.0
    condition_on: Sequence[Any] = ()
    protect: ProtectLike = True
    rules: Sequence[str] = ()

    saved_attributes = ("model_", "choices_", "history_", "n_steps_")
    # Never saved or pickled: the training rows and their groups, for `report`.
    _training_rows = cast(tuple[Data, Groups | None], (None, None))
    # The seed of the last unseeded `sample`. A sampler that was loaded has none, and draws at random.
    _last_seed = None

    @fits
    def fit(self, X: Data, y: Data = None, *, groups: Data = None) -> Self:
        """Fit to the rows of X, which may have text, dates and missing values; `y` is ignored.

        `groups` says which rows are one person's: it is a column's name, or an id for each row. The flow then learns
        people and their histories. None looks for a person's id that repeats, and False samples each row on its own.
        """
        check_choice("scale", self.scale, _SCALINGS)
        X = as_pandas(X)
        grouped = sampler_groups(X, groups, self.protect)
        protection = protection_for(X, self.protect, grouped)
        schema, numbers, people = Schema.fit_with_people(X, "X", protection=protection)
        if grouped and not isinstance(numbers, np.ndarray):
            raise InputError("groups need a dense table; convert the sparse matrix, or leave them out")
        if grouped and not protection:
            people = People(grouped.codes)
        schema.check_output_width("X")
        kind = chosen_model(self, schema.width)
        _warn_of_entities(schema)
        seeds = Seeds(self.random_state)
        is_private = ~schema.text & (protection.private_columns(schema.labels) if protection else False)
        blurred = blurred_table(numbers, people.of_each(is_private), seeds["blurring"])
        without_extremes = table_without_lone_extremes(blurred, ~is_private) if is_private.any() else numbers
        with warnings.catch_warnings():
            if kind is FlowModel:  # it goes by ranks, and caps nothing
                warnings.filterwarnings("ignore", ".* which is capped")
            encoding = Encoding.fit_numbers(schema, without_extremes, _SCALINGS[self.scale], "X", complete=False)

        training = Training(encoding, numbers, X, is_private, without_extremes, people, grouped)
        fit = fit_histories if kind is FlowModel and has_histories(grouped) else kind.fit
        fitted = fit(self, training, self._components(kind, schema.width), seeds)
        self.model_ = fitted.model
        of_groups = {"groups": grouped.choice} if grouped else {}
        self.choices_ = Choices({"model": Choice(kind.name), **of_groups, **fitted.choices})
        self.history_ = fitted.history
        self.n_steps_ = fitted.steps
        self._last_seed = seeds["draws"]
        self._training_rows = X.copy(deep=False) if isinstance(X, pd.DataFrame) else X, grouped
        self.snapshots_: dict[int, Self] = {}  # which is what the copies get
        self.snapshots_ = {step: self._with_model(model) for step, model in fitted.snapshots.items()}
        return self

    def _components(self, kind: type[SamplerModel], width: int) -> int | None:
        """None is all. The flow may have more than the table has columns, since a date takes several."""
        if self.n_components is None:
            return _MOST_DEFAULT_COMPONENTS if kind is FlowModel else min(width, _MOST_DEFAULT_COMPONENTS)
        return None if self.n_components == "all" else check_count("n_components", self.n_components)

    def _with_model(self, model: SamplerModel) -> Self:
        sampler = copy.copy(self)
        sampler.model_ = model
        return sampler

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_training_rows"}

    @property
    def encoding_(self) -> Encoding:
        return self.model_.encoding

    @property
    def n_components_(self) -> int:
        return self.model_.n_components

    @property
    def people_(self) -> list[Any]:
        schema = self.encoding_.schema
        return [schema.label(place) for place in schema.person_columns]

    @property
    def rules_(self) -> list[str]:
        rules = self.model_.rules if isinstance(self.model_, FlowModel) else []
        return [rule.words for rule in rules if rule.words]

    @property
    def aligner_(self) -> Any:
        if not isinstance(self.model_, NetworkModel):
            raise AttributeError("only model='networks' has an aligner_; use inverse_transform and transform")
        return self.model_.aligner

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def input_encoding(self, inverse: bool = False) -> Encoding:
        return Encoding.dividing(self.n_components_, 1.0) if inverse else self.encoding_

    def _numbers(self, X: Data) -> Matrix:
        check_is_fitted(self)
        return self.encoding_.numbers(X, "X", type(self).__name__)

    def transform(self, X: Data) -> np.ndarray:
        """Embed rows in the Gaussian's space."""
        numbers = self._numbers(X)
        return self.model_.transform(numbers)

    def inverse_transform(self, Z: Data) -> Data:
        """Map points of the Gaussian's space to rows. The flow takes any number of leading coordinates."""
        check_is_fitted(self)
        return self.model_.inverse_transform(Z)

    def sample(
        self, n_samples: int = 1, random_state: RandomState = None, *, given: Data = None, groups: int | None = None
    ) -> Data:
        """New rows, or as many whole people as `groups` says. Successive calls differ, and a seeded script repeats.

        `given` fixes columns. It is a DataFrame with a row for each sample, or a dict that has for each column a
        value, a tuple `(low, high)` for a range, or a list of values to choose from. With `groups`, a sample is a
        person, and only their fixed columns can be given.
        """
        check_is_fitted(self)
        if random_state is None:
            random_state = self._last_seed = Seeds(self._last_seed)["draws"]
        seed = Seeds(random_state).unnamed
        if groups is None:
            return self.model_.sample(check_count("n_samples", n_samples), seed, given)
        if n_samples != 1:
            raise InputError("n_samples counts rows, and groups counts people; leave one of them out")
        if not isinstance(self.model_, HistoryModel):
            raise InputError(
                "this sampler has learnt no histories; name the column of people's ids as groups when you fit it"
            )
        return self.model_.sample_groups(check_count("groups", groups), seed, given)

    @available_if(_may_be_a_flow)
    def score_samples(self, X: Data) -> np.ndarray:
        """Each row's log likelihood under the flow: a probability in levels and spikes, and a density elsewhere."""
        numbers = self._numbers(X)
        assert isinstance(self.model_, FlowModel)
        return self.model_.log_likelihood(numbers)

    @available_if(_may_be_a_flow)
    def impute(self, X: Data, random_state: RandomState = None, *, groups: Data = None) -> Data:
        """A copy of X with its gaps filled: a number by its mean given the row, and text by its likeliest level.

        No other cell changes. Gaps stay among identifiers, and where one of `rules_` says that the cell is missing.
        With a `random_state`, gaps get random draws given the row. Several seeds give a multiple imputation.
        With histories, a fixed column gets one value for each person. `groups` is needed if no column holds the ids.
        """
        numbers = dense(self._numbers(X))
        model = self.model_
        assert isinstance(model, FlowModel)
        seed = None if random_state is None else Seeds(random_state).unnamed
        if not isinstance(model, HistoryModel) and groups is not None:
            raise InputError("this sampler has learnt no histories, and fills each row on its own; leave groups out")
        if isinstance(model, HistoryModel) and (people := people_in(X, model.group_label, groups)) is not None:
            filled = model.impute_people(numbers, people, seed)
        else:
            filled = model.impute(numbers, seed)
        return with_gaps_filled(X, self.encoding_.schema, numbers, filled)

    def _judged_samples(self) -> Data:
        if not isinstance(self.model_, HistoryModel):
            return self.sample(SAMPLES, random_state=0)
        people = int(_MOST_JUDGED_ROWS / self.model_.mean_length) + report.FEWEST_HELD_OUT
        return self.sample(groups=min(people, SAMPLES), random_state=0)

    def report(
        self, X: Data, target: Any = None, training: Data = None, samples: Data = None, *, groups: Data = None
    ) -> pd.DataFrame:
        """How 3,000 samples, or the given `samples`, compare with the held-out rows X, beside a Gaussian copula's.

        `detector_auc` is 0.5 if boosted trees cannot tell them apart. `trained_on_samples` scores trees that learnt
        `target`, by default the last column, from samples. `nearer_to_training` is 0.5 unless rows are copied.
        `copied_values`, `excess_copied_rows` and `broken_rules` are shares of the samples, and ideally 0.
        Each column's total is a share of the real one.
        A saved model holds no rows, so the copula and the checks for copies then need `training`.

        Where people have several rows, X should hold other people than training did; `groups` says whose its rows
        are, if no column does. The detector then sees whole histories, and `matched_people` and `near_people` are
        the shares of sampled people who are like a real one.
        """
        check_is_fitted(self)
        model = self.model_
        X, training, samples = map(as_pandas, (X, training, samples))
        if self.encoding_.width > report.MOST_COLUMNS:
            raise InputError(f"a report is limited to {report.MOST_COLUMNS:,} columns; use evaluate")
        draws_people = isinstance(model, HistoryModel)
        key = model.group_label if isinstance(model, HistoryModel) else key_of_people(self.encoding_.schema, X)
        samples = self._judged_samples() if samples is None else samples
        sampled = report.Rows(samples, people_in(samples, key) if draws_people else None)
        held_out = report.Rows(X, people_in(X, key, groups))

        if training is None:
            training, grouped = self._training_rows
        else:
            grouped = read_groups(training, key) if draws_people and key is not None else None
        known = None
        if training is not None:
            known = report.Rows(training, grouped.codes if grouped else people_in(training, key))
            held_out = held_out.part(rows_of_new_people(X, training, key, report.FEWEST_HELD_OUT))
        protection = protection_for(training, self.protect or True, grouped)
        return report.report(model, sampled, held_out, known, target, protection)

    def plot(self, X: Data, target: Any = None, training: Data = None) -> "Figure":
        """The first columns of the samples and of the held-out rows X, above the `report`."""
        from rgm_sdrl.drawing.views import columns_figure

        scores = self.report(X, target, training)
        real = dense(self._numbers(X)[:, :PLOTTED_COLUMNS])
        sampled = dense(self._numbers(self.sample(SAMPLES, random_state=0))[:, :PLOTTED_COLUMNS])
        schema = self.encoding_.schema
        names = [schema.label(place) for place in range(real.shape[1])]
        return columns_figure(names, real, sampled, scores.to_numpy(), schema.ticks(real))

    def evaluated_rows(self, max_rows: int = EVALUATION_ROWS) -> int:
        """The most rows that `evaluate` looks at."""
        return int(min(check_count("max_rows", max_rows, 2), self.model_.most_evaluated_rows))

    def evaluate(self, X: Data, max_rows: int = EVALUATION_ROWS) -> dict[str, float]:
        """RGM's four terms and their Lagrangian on the rows X.

        For the flow, each penalty is the negative log-likelihood, less that of independent columns.
        """
        numbers = self._numbers(X)
        return self.model_.evaluate(numbers, self.evaluated_rows(max_rows))

    def score(self, X: Data, y: Data = None) -> float:
        """The negative Lagrangian."""
        return -self.evaluate(X)["lagrangian"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags
