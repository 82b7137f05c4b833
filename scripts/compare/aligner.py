"""`python -m scripts.compare.aligner [PART ...]`: the aligner's bare defaults, with shuffled rows, beside POT.

The parts are the functions in `PARTS`. `calibration` is run only if it is named.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import combinations, repeat
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import normalize

from rgm_sdrl import Graph, RGMAligner, Trainer
from rgm_sdrl.align.views import Geodesic
from rgm_sdrl.graphs.scaling import with_unconnected_far
from rgm_sdrl.metrics.scores import foscttm_one_way
from scripts.bench.timing import in_fresh_process
from scripts.compare import alignment_cases as cases
from scripts.compare import cells as subsets
from scripts.compare import pot, sentences, shapes
from scripts.compare.alignment_cases import Case
from scripts.compare.calibration_cases import in_other_proportions, round_clusters
from scripts.compare.verdicts import calibration, diagnosis, header

#: POT's solvers take hours on whole meshes, so it gets this many of the vertices, the same on both sides.
_POT_VERTICES = 1000
_PAIR_COUNTS = (100, 500)
_TOP_1_ROWS = 1000
#: From a fitted aligner, or one of its snapshots.
Score = Callable[[RGMAligner], float]


class Work(NamedTuple):
    x: Any
    y: Any
    score: Score
    known: Mapping[str, Any] = {}


def _fit(x: Any, y: Any, seed: int, known: Mapping[str, Any] = {}, **options: Any) -> tuple[RGMAligner, float]:
    start = time.process_time()
    aligner = RGMAligner(random_state=seed, **options).fit(x, y, **known)
    return aligner, time.process_time() - start


def _spread(scores: Sequence[float]) -> str:
    return f"{np.median(scores):.3f} ({min(scores):.3f} to {max(scores):.3f})"


def _rows(works: Mapping[str, Callable[[int], Iterable[Work]]], seeds: range, trains: bool = True) -> Iterator[str]:
    """The median score and its range. If training bears on it, also the start's and the refined maps' medians."""
    yield header("Data and metric", "Ours", *["Start", "Refined", "Refined kept"] * trains, "Clear", "CPU seconds")
    for name, make in works.items():
        fits = []
        for seed in seeds:
            for work in make(seed):
                # The first snapshot is the start. Taking snapshots changes nothing else.
                aligner, seconds = _fit(work.x, work.y, seed, work.known, trainer=Trainer(snapshots=(0, 1)))
                stages = [work.score(each) for each in aligner.snapshots_.values()] if trains else [np.nan] * 2
                is_kept = aligner.choices_["maps"] == "refined"
                fits.append((work.score(aligner), *stages, is_kept, aligner.diagnosis_ == "clear", seconds))
        kept, start, refined, were_kept, clear, times = zip(*fits)
        training = [f"{np.median(start):.3f}", f"{np.median(refined):.3f}", f"{sum(were_kept)} of {len(fits)}"]
        cells = [name, _spread(kept), *training * trains, f"{sum(clear)} of {len(fits)}", f"{np.mean(times):.0f}"]
        yield f"| {' | '.join(cells)} |"


def _by_outcome(case: Case) -> list[Work]:
    return [Work(case.x, case.y, lambda aligner: case.outcome(aligner)[0], case.known)]


def _by_top_1(case: Case) -> list[Work]:
    assert case.test is not None
    x, y = (side[:_TOP_1_ROWS] for side in case.test)
    return [Work(case.x, case.y, lambda aligner: np.mean(aligner.match(x, y) == np.arange(len(x))), case.known)]


def _cells(name: str, seed: int, rows: int | None = None) -> list[Work]:
    clouds = cases.swiss_roll(seed) if name == "roll" else cases.cells(name)
    return _by_outcome(Case.of_partners(name, *clouds, seed, rows))


def _digits(first: str, second: str, pairs: int, seed: int) -> Case:
    return cases.with_pairs("", cases.digit_view(first), cases.digit_view(second), pairs, seed)


def clouds(seeds: range) -> Iterator[str]:
    return _rows({f"{name}, FOSCTTM": partial(_cells, name) for name in (*cases.CELLS, "roll")}, seeds)


def views(seeds: range) -> Iterator[str]:
    works = {
        "Fashion-MNIST's pixels and edges, top-1": lambda seed: _by_top_1(cases.pixels_and_edges(seed)),
        "Digits' fac and kar with 30 pairs, top-1": lambda seed: _by_top_1(_digits("fac", "kar", 30, seed)),
    }
    return _rows(works, seeds)


def _cat(pose: int, seed: int) -> Work:
    rest, posed, truth = shapes.cat(pose, seed)
    return Work(rest, posed, lambda aligner: shapes.geodesic_error(posed, aligner.match(rest, posed), truth))


def meshes(seeds: range) -> Iterator[str]:
    return _rows({"The cat's poses, geodesic error": lambda seed: map(_cat, range(shapes.POSES), repeat(seed))}, seeds)


def _nodes(x: Graph, y: Graph, truth: np.ndarray, known: int = 0) -> list[Work]:
    """The last few nodes have known partners, and the others are scored."""
    others = len(x) - known
    pairs = np.column_stack([np.arange(len(x)), truth])[others:]
    return [Work(x, y, lambda aligner: np.mean((aligner.match(x, y, True) == truth)[:others]), {"pairs": pairs})]


def _coauthors(with_features: bool, _: int) -> list[Work]:
    x, y, known, (rows, partners) = shapes.coauthors(with_features)
    return [Work(x, y, lambda aligner: np.mean(aligner.match(x, y)[rows] == partners), {"pairs": known})]


def _preferential(nodes: int, seed: int) -> tuple[Graph, Graph, np.ndarray]:
    return shapes.noisy_copy(nx.barabasi_albert_graph(nodes, 4, seed), seed)


def networks(seeds: range) -> Iterator[str]:
    works: dict[str, Callable[[int], list[Work]]] = {
        "Yeast, 5% more edges": lambda seed: _nodes(*shapes.yeast(5, seed)),
        "Yeast, 25% more edges": lambda seed: _nodes(*shapes.yeast(25, seed)),
        "A noisy copy, 6,000 nodes": lambda seed: _nodes(*_preferential(6000, seed)),
        "ACM and DBLP": partial(_coauthors, False),
        "ACM and DBLP, with features": partial(_coauthors, True),
    }
    return _rows({f"{name}, top-1": make for name, make in works.items()}, seeds, trains=False)


def align_large_network() -> float:
    """For its memory."""
    (work,) = _nodes(*_preferential(100_000, 0), known=5000)
    start = time.process_time()
    aligner = RGMAligner(random_state=0).fit(work.x, work.y, **work.known)
    print(f"top-1 {work.score(aligner):.3f}, {aligner.diagnosis_}", file=sys.stderr)
    return time.process_time() - start


def large(_: range) -> Iterator[str]:
    seconds, memory = in_fresh_process("scripts.compare.aligner", "align_large_network()")
    yield f"100,000 nodes, 5% of them known: a fit and a match take {seconds:.0f} CPU seconds and {memory:.1f} GB."


def _all_distances(graph: Graph, nodes: np.ndarray) -> np.ndarray:
    return with_unconnected_far(graph.distances_from(nodes)[:, nodes])


def _pot_on_graphs(x: Graph, y: Graph, truth: np.ndarray, nodes: np.ndarray, entropic: bool) -> tuple[float, float]:
    theirs = np.sort(truth[nodes])
    plan, seconds = pot.coupling(_all_distances(x, nodes), _all_distances(y, theirs), entropic)
    found = theirs[plan.argmax(1)]
    score = shapes.geodesic_error(y, found, truth[nodes]) if x.lengths else np.mean(found == truth[nodes])
    return float(score), seconds


def _pot_on_cats(entropic: bool) -> tuple[float, float]:
    poses = [shapes.cat(pose, 0) for pose in range(shapes.POSES)]
    nodes = np.random.default_rng(0).choice(len(poses[0][2]), _POT_VERTICES, replace=False)
    scores, seconds = zip(*(_pot_on_graphs(*pose, nodes, entropic) for pose in poses))
    return float(np.median(scores)), float(np.mean(seconds))


def peers(_: range) -> Iterator[str]:
    """POT gets rows of length 1, or geodesics. It is deterministic, so it runs once."""
    yield header("POT", "Exact GW", "CPU seconds", "Entropic GW", "CPU seconds")
    works: dict[str, Callable[[bool], tuple[float, float]]] = {
        name: partial(pot.foscttm_of, *map(normalize, cases.cells(name))) for name in cases.CELLS
    }
    roll, sheet = cases.swiss_roll(0)
    works["roll"] = partial(pot.foscttm_of, Geodesic.fit(roll, "X").transform(roll, "X"), sheet)
    for more_edges in (5, 25):
        x, y, truth = shapes.yeast(more_edges, 0)
        works[f"Yeast, {more_edges}%"] = partial(_pot_on_graphs, x, y, truth, np.arange(len(x)))
    works[f"The cat, {_POT_VERTICES:,} vertices"] = _pot_on_cats
    for name, solve in works.items():
        yield f"| {name} | {' | '.join('{:.3f} | {:.0f}'.format(*solve(entropic)) for entropic in (False, True))} |"


def _by_regressions(case: Case, aligner: RGMAligner) -> list[float]:
    """The FOSCTTM of scikit-learn's ridge and of Procrustes, from all the pairs and in the space where we match."""
    assert case.test is not None
    width = aligner.encoding_x_.shape[0]

    def points(x: np.ndarray, y: np.ndarray) -> list[np.ndarray]:
        from_x, from_y = aligner.embed(x, y)
        return [from_x[:, :width], from_y[:, width:]]

    def procrustes(inputs: np.ndarray, outputs: np.ndarray, new: np.ndarray) -> np.ndarray:
        left, _, right = np.linalg.svd((inputs - inputs.mean(0)).T @ (outputs - outputs.mean(0)), full_matrices=False)
        return (new - inputs.mean(0)) @ left @ right + outputs.mean(0)

    def ridge(inputs: np.ndarray, outputs: np.ndarray, new: np.ndarray) -> np.ndarray:
        return RidgeCV(np.logspace(-5, 3, 17)).fit(inputs, outputs).predict(new)

    pairs = case.known["pairs"]
    known = points(case.x[pairs[:, 0]], case.y[pairs[:, 1]])
    test = points(*case.test)
    return [
        float(np.mean([foscttm_one_way(fit(known[a], known[b], test[a]), test[b]) for a, b in ((0, 1), (1, 0))]))
        for fit in (ridge, procrustes)
    ]


def pairs(seeds: range) -> Iterator[str]:
    yield header("Views", "Pairs", "FOSCTTM", "Ridge", "Procrustes", "Most behind the better, on any seed")
    sides = {"zer and pix": (cases.digit_view("zer"), cases.digit_view("pix")), "citeseq": cases.cells("citeseq")}
    sides["fou and kar"] = cases.digit_view("fou"), cases.digit_view("kar")
    for name, (x, y) in sides.items():
        for count in _PAIR_COUNTS:
            rows = []
            for seed in seeds:
                case = cases.with_pairs(name, x, y, count, seed)
                aligner, _ = _fit(case.x, case.y, seed, case.known)
                rows.append([case.outcome(aligner)[0], *_by_regressions(case, aligner)])
            means = " | ".join(f"{mean:.3f}" for mean in np.mean(rows, 0))
            yield f"| {name} | {count} | {means} | {max(ours - min(others) for ours, *others in rows):+.3f} |"


def unequal(seeds: range) -> Iterator[str]:
    yield header("PBMC, 1,000 cells, 50 pairs", "Median FOSCTTM", "AUC of `support`")
    for cut in subsets.CUTS:
        scores, _, found, _ = zip(*(subsets.fitted("pbmc", cut, seed) for seed in seeds))
        yield f"| {cut} | {np.median(scores):.3f} | {np.mean(found):.2f} |".replace("nan", "")


def _sentences(first: str, second: str, _: int) -> list[Work]:
    (x, x_test), (y, y_test) = map(sentences.embeddings, (first, second))
    return _by_top_1(Case("", x, y, (x_test, y_test)))


def embeddings(seeds: range) -> Iterator[str]:
    models = combinations(sentences.MODELS, 2)
    return _rows({f"{a} and {b}, top-1": partial(_sentences, a, b) for a, b in models}, seeds)


def counts(_: range) -> Iterator[str]:
    return subsets.counts()


def _unequal_types(seed: int) -> Case:
    rng = np.random.default_rng(seed)
    x, y, kinds = round_clusters(5, 8, rng)
    return in_other_proportions("round clusters", x, y, kinds, rng)


def _loss_of(make: Callable[[int], list[Work]], is_top_1: bool, seed: int) -> float:
    (work,) = make(seed)
    score = work.score(_fit(work.x, work.y, seed, work.known)[0])
    return 1 - score if is_top_1 else score


def ablation_cases() -> dict[str, Callable[[int], float]]:
    """Each gives a FOSCTTM, a geodesic error, or the share of rows or labels that it gets wrong."""
    errors: dict[str, Callable[[int], list[Work]]] = {
        **{name: partial(_cells, name, rows=800) for name in ("citeseq", "pbmc", "roll")},
        "100 pairs": lambda seed: _by_outcome(_digits("zer", "fou", 100, seed)),
        "30 pairs": lambda seed: _by_outcome(_digits("fac", "kar", 30, seed)),
        "cat": lambda seed: [_cat(seed % shapes.POSES, seed)],
    }
    shares: dict[str, Callable[[int], list[Work]]] = {
        "Fashion-MNIST": lambda seed: _by_top_1(cases.pixels_and_edges(seed)),
        "two batches": lambda seed: _by_outcome(cases.two_batches(seed)),
        "unequal groups": lambda seed: _by_outcome(_unequal_types(seed)),
        "yeast": lambda seed: _nodes(*shapes.yeast(25, seed)),
        "10,000 nodes": lambda seed: _nodes(*_preferential(10_000, seed)),
    }
    return {name: partial(_loss_of, make, name in shares) for name, make in (errors | shares).items()}


_ALL = clouds, views, meshes, networks, large, peers, diagnosis, pairs, unequal, embeddings, counts
PARTS = {part.__name__: part for part in _ALL}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.parts:
        try:
            for line in (PARTS | {"calibration": calibration})[name](range(options.seeds)):
                print(line, flush=True)
        except (FileNotFoundError, ImportError) as error:
            print(f"missing: {error}")
        print()


if __name__ == "__main__":
    main()
