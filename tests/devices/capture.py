"""CUDA's streams and graphs, for machines that have none.

A graph is a tape of the operations that ran while it was captured, each bound to the memory that it touched. A replay
plays the tape, and none of the step's Python. As on a GPU, capturing changes no tensor, and whatever needs the host
spoils the capture. What that leaves behind follows torch 2.11: the capture's stream stays current, and the generator
is unusable until another capture ends well.
"""

from contextlib import contextmanager

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from tests.devices.stand_in import INDEXING, aten, map_tensors, point_at, tensors_in

# A tensor made of Python's numbers is copied from the host, and a check for errors reads on it.
NEED_THE_HOST = {aten.lift_fresh, aten._linalg_check_errors}


def needs_the_host(operation, args):
    if operation.overloadpacket in INDEXING:
        return any(index.dtype == torch.bool for index in tensors_in(args[1]))
    depends_on_values = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape} & set(operation.tags)
    return bool(depends_on_values) or operation.overloadpacket in NEED_THE_HOST


def launches_a_kernel(operation):
    only_reshapes = operation.is_view or torch.Tag.inplace_view in operation.tags
    return not only_reshapes and operation.overloadpacket is not aten._unsafe_view


def same_memory(tensor):
    """It keeps its shape even if `tensor` is reshaped in place later."""
    return point_at(torch.empty(0, dtype=tensor.dtype), tensor.untyped_storage(), tensor)


class Graph:
    def __init__(self):
        self.tape = []
        self.replays = 0

    @torch.no_grad()
    def replay(self):
        self.replays += 1
        for operation, args, kwargs, destinations in self.tape:
            for destination, result in zip(destinations, tensors_in(operation(*args, **kwargs)), strict=True):
                if not destination.is_set_to(result):
                    destination.copy_(result)


class Recorder(TorchDispatchMode):
    """It has to run each operation to learn its results' shapes, so it keeps what `undo` needs."""

    def __init__(self, tape):
        super().__init__()
        self.tape = tape
        self.is_spoilt = False
        self.contents = {}
        self.generator = torch.get_rng_state()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if needs_the_host(operation, args):
            self.is_spoilt = True
            raise RuntimeError(f"{operation} is not permitted while a stream is capturing")
        if not launches_a_kernel(operation):
            return operation(*args, **kwargs)
        operands = map_tensors(same_memory, [args, kwargs])
        for storage in (tensor.untyped_storage() for tensor in tensors_in(operands)):
            if storage not in self.contents:
                self.contents[storage] = storage.clone()
        results = operation(*args, **kwargs)
        self.tape.append((operation, *operands, [same_memory(result) for result in tensors_in(results)]))
        return results

    def undo(self):
        torch.set_rng_state(self.generator)
        for storage, content in self.contents.items():
            storage.copy_(content)


class Stream:
    def wait_stream(self, other):
        """The host does one thing at a time."""


class Runtime:
    """Its methods stand in for the functions of `torch.cuda` that have their names."""

    def __init__(self):
        self.default_stream = self._current = Stream()
        self.generator_is_usable = True
        #: Those whose capture ended well.
        self.graphs = []

    def current_stream(self):
        return self._current

    @contextmanager
    def stream(self, stream):
        earlier, self._current = self._current, stream
        try:
            yield
        finally:
            self._current = earlier

    @contextmanager
    def graph(self, graph, stream):
        assert stream is not self.default_stream, "CUDA cannot capture the default stream"
        earlier, self._current = self._current, stream
        self.generator_is_usable = False
        recorder = Recorder(graph.tape)
        try:
            with recorder:
                yield
        finally:
            recorder.undo()
            if recorder.is_spoilt:
                raise RuntimeError("operation failed due to a previous error during capture")
            self._current = earlier
            self.generator_is_usable = True
            self.graphs.append(graph)
