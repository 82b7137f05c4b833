"""Views of a cloud: small transformers from a user's rows to the points whose shape is aligned."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from rgm_sdrl.align.matching import nearest_rows
from rgm_sdrl.columns.arrays import Data, Matrix, dense, normalized_weights
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError
from rgm_sdrl.graphs import Graph, scaling
from rgm_sdrl.graphs.neighbours import geodesics, interpolated
from rgm_sdrl.graphs.surfaces import Surface
from rgm_sdrl.progress import tracked
from rgm_sdrl.rows import BLOCK_ROWS, MAX_DENSE_VALUES, NEIGHBOURS, ROWS_FOR_A_MEAN, blocks, subsample

#: Counts are cut to this many of the most variable genes, and those to this many principal components.
_GENES = 2000
_COMPONENTS = 30
_FITTING_ROWS = 10_000
_COUNTS_A_ROW = 10_000
#: Geodesics run through at most this many rows. The others are interpolated.
_GEODESIC_ROWS = 5000
_FEWEST_GEODESIC_ROWS = 10


def _check_counts(entries: np.ndarray, name: str) -> None:
    """Some fractions pass, as from reads that are shared among genes. Logged or normalized values are nearly all so."""
    needs = f"preprocess='counts' needs raw counts, but {name} has"
    if (entries < 0).any():
        raise InputError(f"{needs} negative values; use 'rows'")
    fractions = entries[~np.isclose(entries, entries.round(), atol=0)]
    if 2 * len(fractions) > np.count_nonzero(entries):
        raise InputError(
            f"{needs} mostly fractions, such as {fractions[0]:.4g}, as if logged or normalized; "
            "give the raw counts (rounded, if they are estimates), or use 'rows'"
        )


def log_normalized(counts: Matrix, name: str = "X") -> Matrix:
    """log(1 + counts per 10,000 of the row's total), sparse."""
    values = sparse.csr_array(counts, dtype=np.float32, copy=True)
    _check_counts(values.data, name)
    values = normalize(values, "l1", copy=False)
    np.log1p(values.data * _COUNTS_A_ROW, out=values.data)
    return values


def _checking_encoding(schema: Schema, numbers: Matrix, name: str) -> Encoding:
    """One that only matches and checks the columns of raw rows."""
    checked = numbers[subsample(numbers.shape[0], ROWS_FOR_A_MEAN)] if sparse.issparse(numbers) else numbers
    return Encoding.fit_numbers(schema, checked, "none", name, complete=True)


@dataclass(eq=False)
class View:
    """The rows as they are. A subclass transforms them, and gets its name in `VIEWS`."""

    #: Of the raw rows, where they are not the points themselves.
    encoding: Encoding | None = None
    name: ClassVar[str] = "none"

    @classmethod
    def fit(cls, data: Data, name: str) -> Self:
        """`name` is "X" or "Y", for messages."""
        return cls()

    def transform(self, data: Data, name: str) -> Data:
        return data

    def in_answers(self, data: Data, name: str) -> Data:
        """The rows in the units that `restored` gives."""
        return self.transform(data, name)

    def restored(self, points: Data, like: Data) -> Data:
        """What the aligner answers, for points of this view that are the images of the rows `like`."""
        return points

    def weights(self, data: Data, given: Data) -> Data:
        """The weights of the training rows, from those that the user gave."""
        return given

    def comparable(self, numbers: Matrix, name: str) -> Matrix:
        """The raw columns, in units that can be compared with the other side's."""
        return numbers


@dataclass(eq=False)
class UnitRows(View):
    """Each row at length 1, as suits embeddings and principal components."""

    encoding: Encoding
    #: Some training rows, by which answers get their lengths back. Without them, answers stay at about length 1.
    examples: np.ndarray | None = None
    name = "rows"

    @classmethod
    def fit(cls, data: Data, name: str) -> Self:
        return cls(_checking_encoding(*Schema.fit(data, name), name))

    @classmethod
    def with_lengths(cls, data: Data, name: str) -> Self:
        schema, numbers = Schema.fit(data, name)
        examples = dense(numbers[subsample(numbers.shape[0], ROWS_FOR_A_MEAN)]).astype(float)
        return cls(_checking_encoding(schema, numbers, name), examples)

    def in_answers(self, data: Data, name: str) -> Data:
        return self.transform(data, name) if self.examples is None else data

    def restored(self, points: Data, like: Data) -> Data:
        if self.examples is None:
            return points
        directions = np.asarray(points)
        neighbours = KNeighborsRegressor(min(NEIGHBOURS, len(self.examples)))
        lengths = neighbours.fit(normalize(self.examples), np.linalg.norm(self.examples, axis=1)).predict(directions)
        return self.encoding.schema.table(directions * lengths[:, None], like)

    def transform(self, data: Data, name: str) -> Data:
        numbers = self.encoding.numbers(data, name)
        rows = normalize(numbers.astype(np.promote_types(numbers.dtype, np.float32)))
        return rows if sparse.issparse(rows) else self.encoding.schema.table(rows, data)


@dataclass(eq=False, kw_only=True)
class CountComponents(View):
    """Counts, log-normalized and cut to principal components of the most variable genes, in rows of length 1."""

    encoding: Encoding
    genes: np.ndarray
    #: `[genes, components]`, and the mean of the components.
    axes: np.ndarray
    offset: np.ndarray
    name = "counts"

    @classmethod
    def fit(cls, data: Data, name: str) -> Self:
        schema, numbers = Schema.fit(data, name)
        encoding = _checking_encoding(schema, numbers, name)
        values = log_normalized(numbers[np.sort(subsample(numbers.shape[0], _FITTING_ROWS))], name)
        variances = values.multiply(values).mean(0) - values.mean(0) ** 2
        genes = np.sort(np.argsort(-variances)[:_GENES])
        rows = dense(values[:, genes])
        centre = rows.mean(0)
        rows -= centre
        axes = randomized_svd(rows, min(_COMPONENTS, *rows.shape), random_state=0)[2].T
        return cls(encoding=encoding, genes=genes, axes=axes, offset=centre @ axes)

    def transform(self, data: Data, name: str) -> Data:
        numbers = self.encoding.numbers(data, name)
        parts = [
            log_normalized(numbers[rows], name)[:, self.genes] @ self.axes
            for rows in tracked(blocks(numbers.shape[0], BLOCK_ROWS), "normalizing")
        ]
        return normalize(np.concatenate(parts) - self.offset)

    def comparable(self, numbers: Matrix, name: str) -> Matrix:
        return log_normalized(numbers, name)


@dataclass(eq=False, kw_only=True)
class Geodesic(View):
    """Coordinates in which a curved cloud lies flat: its distances there are those along the cloud."""

    encoding: Encoding
    #: Distinct training rows, and their coordinates.
    anchors: np.ndarray
    coordinates: np.ndarray
    name = "geodesic"

    @classmethod
    def fit(cls, data: Data, name: str) -> Self:
        schema, numbers = Schema.fit(data, name)
        encoding = _checking_encoding(schema, numbers, name)
        rows = min(_GEODESIC_ROWS, MAX_DENSE_VALUES // schema.width)
        anchors = np.unique(dense(numbers[subsample(numbers.shape[0], rows)]).astype(float), axis=0)
        if len(anchors) < _FEWEST_GEODESIC_ROWS:
            raise InputError(f"geodesics need {_FEWEST_GEODESIC_ROWS} distinct rows of {name}; use preprocess='none'")
        return cls(encoding=encoding, anchors=anchors, coordinates=geodesics(anchors, join=True).coordinates())

    def transform(self, data: Data, name: str) -> Data:
        return interpolated(dense(self.encoding.numbers(data, name)).astype(float), self.anchors, self.coordinates)

    def in_answers(self, data: Data, name: str) -> Data:
        return data

    def restored(self, points: Data, like: Data) -> Data:
        return self.encoding.schema.table(interpolated(points, self.coordinates, self.anchors), like)


@dataclass(eq=False, kw_only=True)
class GraphCoordinates(View):
    """The nodes of one graph, at coordinates that have its distances. No other graph can be placed among them."""

    fingerprint: str
    coordinates: np.ndarray
    #: Of a mesh, in which the aligner then answers.
    vertices: np.ndarray | None
    name = "geodesic"

    @classmethod
    def fit(cls, data: Data, name: str) -> Self:
        return cls(fingerprint=data.fingerprint, coordinates=scaling.coordinates(data), vertices=data.vertices)

    @staticmethod
    def on_equal_axes(views: list[View]) -> list[View]:
        """Two graphs keep few axes only if both can, and one beside a mesh always does."""
        graphs = [view for view in views if isinstance(view, GraphCoordinates)]
        has_mesh = any(view.vertices is not None for view in graphs)
        if not has_mesh and not all(scaling.needs_few_axes(view.coordinates) for view in graphs):
            return views
        return [
            replace(view, coordinates=view.coordinates[:, : scaling.FEW_AXES])
            if isinstance(view, GraphCoordinates)
            else view
            for view in views
        ]

    def with_features(self, graph: Graph) -> Self:
        if graph.features is None:
            return self
        return replace(self, coordinates=scaling.joined_with_features(self.coordinates, graph.features.to_numpy()))

    def transform(self, data: Data, name: str) -> Data:
        if not isinstance(data, Graph) or data.fingerprint != self.fingerprint:
            raise InputError(
                f"{name} must be the Graph that was fitted, with its nodes in the same order; or fit again"
            )
        return self.coordinates

    def in_answers(self, data: Data, name: str) -> Data:
        points = self.transform(data, name)
        return points if self.vertices is None else self.vertices

    def restored(self, points: Data, like: Data) -> Data:
        return points if self.vertices is None else self.vertices[nearest_rows(points, self.coordinates)]

    def weights(self, data: Data, given: Data) -> Data:
        """A mesh's vertices stand for their areas, so that it does not matter where it is meshed finely."""
        if data.faces is None:
            return given
        given = normalized_weights(given, len(data), "a mesh's weights")
        return Surface(data).areas * (1 if given is None else given)


VIEWS: dict[str, type[View]] = {view.name: view for view in (View, UnitRows, CountComponents, Geodesic)}
