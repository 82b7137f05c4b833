"""`python -m scripts.compare.aligner [PART ...]`: the aligner's bare defaults, with shuffled rows, beside POT.

The parts are the functions in `PARTS`. `calibration` is run only if it is named.
"""

import argparse
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import normalize

from rgm_sdrl import Graph, RGMAligner, Trainer
from rgm_sdrl.align.views import Geodesic
from rgm_sdrl.graphs.scaling import with_unconnected_far
from rgm_sdrl.metrics.scores import foscttm_one_way
from rgm_sdrl.training import Adam
from scripts.bench.timing import in_fresh_process
from scripts.compare import alignment_cases as cases
from scripts.compare import cells as subsets
from scripts.compare import pot, sentences, shapes
from scripts.compare.alignment_cases import Case

#: POT's solvers take hours on whole meshes, so it gets this many of the vertices, the same on both sides.
_POT_VERTICES = 1000
#: The form of the diagnosis's rule was settled with earlier seeds of the reported cases in view.
_FIRST_UNSEEN_SEED = 10
_PAIR_COUNTS = (100, 500)
_UNTRAINED: dict[str, Any] = {"optimizer": Adam(1e-12), "trainer": Trainer(steps=1)}


def _header(*columns: str) -> str:
    return f"| {' | '.join(columns)} |\n" + "|---" * len(columns) + "|"


def _fit(x: Any, y: Any, seed: int, known: Mapping[str, Any] = {}, **options: Any) -> tuple[RGMAligner, float]:
    start = time.process_time()
    aligner = RGMAligner(random_state=seed, **options).fit(x, y, **known)
    return aligner, time.process_time() - start


def _ours(fits: list[tuple[RGMAligner, float]], scores: list[float]) -> str:
    """The median score and its range, how many fits were clear, and the mean seconds."""
    clear = sum(aligner.diagnosis_ == "clear" for aligner, _ in fits)
    spread = f"{np.median(scores):.3f} ({min(scores):.3f} to {max(scores):.3f})"
    return f"{spread} | {clear} of {len(fits)} | {np.mean([seconds for _, seconds in fits]):.0f}"


def _clouds(name: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    return cases.swiss_roll(seed) if name == "roll" else cases.cells(name)


def clouds(seeds: range) -> Iterator[str]:
    """The last column has RGM's training all but switched off."""
    yield _header("Clouds", "FOSCTTM", "Clear", "CPU seconds", "`preprocess_`", "Starts alone")
    for name in (*cases.CELLS, "roll"):
        each = [Case.of_partners(name, *_clouds(name, seed), seed) for seed in seeds]
        fits = [_fit(case.x, case.y, seed) for seed, case in zip(seeds, each)]
        scores = [case.outcome(aligner)[0] for case, (aligner, _) in zip(each, fits)]
        untrained = [
            case.outcome(_fit(case.x, case.y, seed, preprocess=aligner.preprocess_, **_UNTRAINED)[0])[0]
            for seed, case, (aligner, _) in zip(seeds, each, fits)
        ]
        views = ", ".join(sorted({str(aligner.preprocess_) for aligner, _ in fits}))
        yield f"| {name} | {_ours(fits, scores)} | {views} | {np.median(untrained):.3f} |"


def align_cat() -> float:
    """For its memory."""
    rest, posed, _ = shapes.cat(0, 0)
    start = time.process_time()
    RGMAligner(random_state=0).fit(rest, posed).match(rest, posed, one_to_one=True)
    return time.process_time() - start


def graphs(seeds: range) -> Iterator[str]:
    yield _header("Graphs", "Score", "Clear", "CPU seconds")
    for more_edges in (5, 25):
        each = [shapes.yeast(more_edges, seed) for seed in seeds]
        fits = [_fit(x, y, seed) for seed, (x, y, _) in zip(seeds, each)]
        scores = [np.mean(fit[0].match(x, y, one_to_one=True) == truth) for fit, (x, y, truth) in zip(fits, each)]
        yield f"| Yeast, {more_edges}% more edges: top-1 | {_ours(fits, scores)} |"
    fits = []
    scores = []
    for pose in range(shapes.POSES):
        for seed in seeds:
            rest, posed, truth = shapes.cat(pose, seed)
            fits.append(_fit(rest, posed, seed))
            scores.append(shapes.geodesic_error(posed, fits[-1][0].match(rest, posed), truth))
    yield f"| The cat's nine poses: geodesic error | {_ours(fits, scores)} |"
    seconds, memory = in_fresh_process("scripts.compare.aligner", "align_cat()")
    yield f"\nA fit of the cat and a one-to-one match take {seconds:.0f} CPU seconds and {memory:.1f} GB."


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
    yield _header("POT", "Exact GW", "CPU seconds", "Entropic GW", "CPU seconds")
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


def _verdicts(all_cases: Callable[[int], Iterable[Case]], seeds: range) -> Iterator[str]:
    counts: Counter[tuple[str, str]] = Counter()
    notable = []
    for seed in seeds:
        for case in all_cases(seed):
            aligner, _ = _fit(case.x, case.y, seed, case.known)
            score, outcome = case.outcome(aligner)
            counts[outcome, aligner.diagnosis_] += 1
            if outcome != "between" and (outcome == "right") != (aligner.diagnosis_ == "clear"):
                notable.append(f"- {case.name}, seed {seed}: {outcome} ({score:.2f}), and called {aligner.diagnosis_}")
    verdicts = "clear", "ambiguous", "poor"
    yield _header(f"Of {counts.total()} fits", *verdicts)
    for outcome in ("right", "between", "wrong", "unrelated"):
        yield f"| {outcome} | {' | '.join(str(counts[outcome, verdict]) for verdict in verdicts)} |"
    yield from ["", *notable]


def diagnosis(seeds: range) -> Iterator[str]:
    return _verdicts(cases.reported_cases, range(_FIRST_UNSEEN_SEED, _FIRST_UNSEEN_SEED + len(seeds)))


def calibration(seeds: range) -> Iterator[str]:
    from scripts.compare.calibration_cases import calibration_cases

    return _verdicts(calibration_cases, seeds[:2])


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
    yield _header("Views", "Pairs", "FOSCTTM", "Ridge", "Procrustes", "Most behind the better, on any seed")
    views = {"zer and pix": (cases.digit_view("zer"), cases.digit_view("pix")), "citeseq": cases.cells("citeseq")}
    views["fou and kar"] = cases.digit_view("fou"), cases.digit_view("kar")
    for name, (x, y) in views.items():
        for count in _PAIR_COUNTS:
            rows = []
            for seed in seeds:
                case = cases.with_pairs(name, x, y, count, seed)
                aligner, _ = _fit(case.x, case.y, seed, case.known)
                rows.append([case.outcome(aligner)[0], *_by_regressions(case, aligner)])
            means = " | ".join(f"{mean:.3f}" for mean in np.mean(rows, 0))
            yield f"| {name} | {count} | {means} | {max(ours - min(others) for ours, *others in rows):+.3f} |"


def unequal(seeds: range) -> Iterator[str]:
    yield _header("PBMC, 1,000 cells, 50 pairs", "Median FOSCTTM", "AUC of `support`")
    for cut in subsets.CUTS:
        scores, _, found, _ = zip(*(subsets.fitted("pbmc", cut, seed, "pairs") for seed in seeds))
        yield f"| {cut} | {np.median(scores):.3f} | {np.mean(found):.2f} |".replace("nan", "")


def embeddings(seeds: range) -> Iterator[str]:
    yield _header("Sentence models", "Top-1 of 1,000", "Clear", "CPU seconds")
    for first, second in combinations(sentences.MODELS, 2):
        (x, x_test), (y, y_test) = map(sentences.embeddings, (first, second))
        fits = [_fit(x, y, seed) for seed in seeds]
        scores = [np.mean(aligner.match(x_test, y_test) == np.arange(len(x_test))) for aligner, _ in fits]
        yield f"| {first} and {second} | {_ours(fits, scores)} |"


def counts(_: range) -> Iterator[str]:
    return subsets.counts()


def _loss_of(make: Callable[[int], Case], seed: int) -> float:
    case = make(seed)
    return case.outcome(_fit(case.x, case.y, seed, case.known)[0])[0]


def ablation_cases() -> dict[str, Callable[[int], float]]:
    """Each gives a FOSCTTM."""
    makers: dict[str, Callable[[int], Case]] = {
        name: partial(Case.of_partners, name, *cases.cells(name), rows=1000) for name in cases.CELLS
    }
    makers["12 pairs"] = partial(cases.with_pairs, "", cases.digit_view("fac"), cases.digit_view("kar"), 12)
    return {name: partial(_loss_of, make) for name, make in makers.items()}


PARTS = {part.__name__: part for part in (clouds, graphs, peers, diagnosis, pairs, unequal, embeddings, counts)}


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
