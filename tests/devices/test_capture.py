"""A captured step gives the eager one's numbers to the last bit, and so does a step that cannot be captured."""

import numpy as np
import pytest
import torch

from rgm_sdrl import SDRL, RGMAligner, Trainer
from rgm_sdrl.rgm import Term
from tests.devices import uses
from tests.devices.capture import Graph, Runtime, Stream
from tests.devices.uses import TARGET, X, Y

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
QUICK = ["flow", "sampler", "sdrl, direct", "posterior, with a likelihood", "cross-entropy"]
STATIC = [name for name in uses.TRAINED if "wasserstein" not in name and "own" not in name]


def test_a_replay_repeats_the_kernels_but_not_the_python():
    graph, total, factor = Graph(), torch.zeros(2), torch.ones(2)
    numbers = iter([10, 20])
    with Runtime().graph(graph, Stream()):
        doubled = 2 * total.add_(factor * next(numbers))
    assert total.tolist() == [0, 0]
    graph.replay()
    factor[1] = 3
    graph.replay()
    assert total.tolist() == [20, 40] and doubled.tolist() == [40, 80]


@pytest.mark.parametrize(
    "mistake",
    [lambda t: t.sum().item(), lambda t: t[t > 0], lambda t: t.new_tensor([1.0]), torch.nonzero, torch.unique],
    ids=["item", "mask", "new_tensor", "nonzero", "unique"],
)
def test_what_needs_the_host_spoils_a_capture(mistake):
    runtime, stream = Runtime(), Stream()
    with pytest.raises(RuntimeError, match="previous error"), runtime.graph(Graph(), stream):
        mistake(torch.ones(2))
    assert runtime.current_stream() is stream and not runtime.generator_is_usable


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else [pytest.mark.slow]) for name in STATIC]
)
def test_captured_steps_equal_eager_ones(name, capturing, tmp_path):
    expected = uses.TRAINED[name](tmp_path)
    with capturing() as runtime:
        found = uses.TRAINED[name](tmp_path)
    assert runtime.graphs and all(graph.replays for graph in runtime.graphs)
    uses.assert_same(found, expected, tolerance=0)


def test_a_captured_step_follows_the_schedule_of_the_particles(capturing):
    trainer = Trainer(steps=6, batch_size=16, device="cpu")
    model = SDRL(recipe="stable", step_size=[2, 0.1], step_milestones=[0.5], trainer=trainer, random_state=0)
    expected = model.fit(X, TARGET).history_
    with capturing() as runtime:
        np.testing.assert_array_equal(model.fit(X, TARGET).history_, expected)
    assert [graph.replays for graph in runtime.graphs] == [6]


class Jitter(Term):
    """It draws random numbers, as a backbone's dropout does."""

    static = True

    def __call__(self, maps):
        return (maps.fx - torch.randn_like(maps.fx)).square().mean((1, 2))


class FromTheHost(Jitter):
    static = True

    def __call__(self, maps):
        return super().__call__(maps) * maps.x.new_tensor([2.0])


class Broken(Term):
    static = True

    def __call__(self, maps):
        raise RuntimeError("a mistake of my own")


def aligned(term):
    trainer = Trainer(steps=5, batch_size=16, device="cpu")
    return RGMAligner(terms=[term], n_init=1, init="random", trainer=trainer, random_state=0).fit(X, Y).transform(X)


@pytest.mark.parametrize(("term", "replays"), [(Jitter(1.0), 5), (FromTheHost(1.0), 0)], ids=["captured", "refused"])
def test_an_attempt_to_capture_leaves_no_trace(term, replays, capturing, logged):
    with capturing() as runtime:
        found = aligned(term)
    np.testing.assert_array_equal(found, aligned(term))
    assert sum(graph.replays for graph in runtime.graphs) == replays
    assert runtime.current_stream() is runtime.default_stream and runtime.generator_is_usable
    assert ["lift_fresh" in message for message in logged] == ([] if replays else [True])


def test_a_mistake_in_the_step_is_not_blamed_on_the_capture(capturing, logged):
    with capturing() as runtime, pytest.raises(RuntimeError, match="my own"):
        aligned(Broken(1.0))
    assert not logged and runtime.current_stream() is runtime.default_stream
