"""A learner's step as it is, compiled whole, or replayed as a CUDA graph."""

import logging
import os
import shutil
import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from rgm_sdrl import shortcuts
from rgm_sdrl.networks.base import keeping_generators
from rgm_sdrl.training.learner import Batch, Learner, copy_of, restore
from rgm_sdrl.training.trainer import Plan

log = logging.getLogger(__name__)
Step = Callable[[Batch], Tensor]

# The choice depends on the run's length alone, never on a timing, so a resumed run makes the same one.
COMPILE_STEPS = 30_000
CAPTURE_STEPS = 50


class EagerStep:
    """The learner's values as one `[names, replicas]` tensor."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.names: list[str] = []

    def __call__(self, batch: Batch) -> Tensor:
        with torch.enable_grad():
            values = self.learner.step(batch)
        self.names = list(values)
        return torch.stack([value.detach() for value in values.values()])


def wants_compilation(learner: Learner, plan: Plan) -> bool:
    if plan.trainer.compile != "auto":
        return bool(plan.trainer.compile)
    on_cpu = plan.trainer.torch_device().type == "cpu"
    has_compiler = any(
        shutil.which(name) for name in ([os.environ["CXX"]] if "CXX" in os.environ else ["g++", "clang++"])
    )
    # Compiling removes overhead, which matters only beside small networks.
    light = all(
        net.light and sum(map(torch.numel, net.replica_tensors(0))) < 20_000 for net in learner.networks.values()
    )
    return shortcuts.enabled and on_cpu and light and has_compiler and plan.steps >= COMPILE_STEPS


def _compiled(step: Step, example: Batch) -> Step:
    """Trace the forward pass, the gradients and the updates into one graph, and compile that."""
    from torch.fx.experimental.proxy_tensor import make_fx

    names = list(example)
    graph = make_fx(lambda *tensors: step(dict(zip(names, tensors))))(*example.values())
    compiled = torch.compile(graph, fullgraph=True, dynamic=False)

    def run(batch: Batch) -> Tensor:
        with torch.no_grad():
            return compiled(*batch.values())

    run(example)
    return run


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]


def _recorded(work: Callable[[], Tensor], stream: torch.cuda.Stream) -> tuple[torch.cuda.CUDAGraph, Tensor]:
    """A graph of the kernels that `work` launches, and the tensor into which each replay writes its result."""
    graph = torch.cuda.CUDAGraph()
    # When a capture fails, `torch.cuda.graph` leaves its stream as the current one. The outer block undoes that.
    with torch.cuda.stream(stream), torch.cuda.graph(graph, stream=stream):
        output = work()
    return graph, output


def _captured(step: Step, example: Batch) -> Step:
    """The step as a CUDA graph, or as it is if CUDA refuses to capture it."""
    inputs = {name: tensor.clone() for name, tensor in example.items()}
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(3):  # libraries allocate their workspaces on first use
            values = step(inputs)
    torch.cuda.current_stream().wait_stream(stream)
    try:
        graph, output = _recorded(lambda: step(inputs), stream)
    except RuntimeError as error:
        # The error that ends a spoilt capture only points to the one that spoilt it.
        cause = _first_line(error.__context__ or error)
        log.warning("The step cannot be captured as a CUDA graph (%s); training without one.", cause)
        # Under torch 2.11, the GPU's generator now refuses every draw until some capture has ended well.
        _recorded(values.neg, torch.cuda.Stream())
        return step

    def replay(batch: Batch) -> Tensor:
        for name, tensor in inputs.items():
            tensor.copy_(batch[name])
        graph.replay()
        return output.clone()

    return replay


def accelerated(eager: EagerStep, example: Batch, plan: Plan) -> Step:
    """The fastest form of the step that `plan` allows. The learner and torch's generators are left as they were."""
    learner = eager.learner
    compiles = learner.static and wants_compilation(learner, plan)
    on_gpu = plan.trainer.torch_device().type == "cuda"
    captures = shortcuts.enabled and learner.static and on_gpu and plan.steps >= CAPTURE_STEPS
    if plan.trainer.compile is True and not learner.static:
        log.warning(
            "This step runs uncompiled, since one of its terms, costs, discrepancies or networks is not static."
        )
    if not (compiles or captures):
        return eager
    before = copy_of(learner.state())
    step: Step = eager
    with keeping_generators(next(iter(example.values())).device):  # a backbone's dropout draws from them
        if compiles:
            try:
                with warnings.catch_warnings(action="ignore"):
                    step = _compiled(eager, example)
            except Exception as error:  # no compiler, or one that torch cannot use
                log.warning("Compilation failed (%s); training without it.", _first_line(error))
        if captures:
            step = _captured(step, example)
    restore(learner.state(), before)
    return step
