"""A second device for machines that have none.

Its tensors are ordinary "meta" tensors, which have a shape and no numbers. The numbers lie in a storage on the host,
one for each meta storage, and every operation runs there. It refuses what CUDA or MPS would: operands on two devices,
conversion to NumPy, float64, and operations that MPS lacks. It says nothing about a real device's kernels.
"""

from collections import Counter

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
DEVICE = torch.device("meta")
HOST = torch.device("cpu")

TRANSFERS = {aten._to_copy, aten.copy_}
# A tensor on a GPU may be indexed by tensors on the host. They are the second argument of these.
INDEXING = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
MISSING_ON_MPS = {aten.special_ndtri}


class DeviceError(RuntimeError):
    pass


def map_tensors(function, value):
    if isinstance(value, torch.Tensor):
        return function(value)
    if isinstance(value, list | tuple):
        return type(value)([map_tensors(function, item) for item in value])
    if isinstance(value, dict):
        return {key: map_tensors(function, item) for key, item in value.items()}
    return value


def tensors_in(value):
    found = []
    map_tensors(found.append, value)
    return found


def point_at(tensor, storage, layout):
    """Make `tensor` a view of `storage`, with the shape, strides and offset of `layout`."""
    return tensor.set_(storage, layout.storage_offset(), layout.shape, layout.stride())


def check_operands(operation, args, kwargs):
    name = operation.overloadpacket
    if name in MISSING_ON_MPS:
        raise DeviceError(f"{operation} is not implemented on this device")
    if name in TRANSFERS:
        return
    if name in INDEXING and args[0].is_meta:
        args = (args[0], *args[2:])
    operands = tensors_in([args, kwargs])
    if any(tensor.is_cpu and tensor.ndim > 0 for tensor in operands):
        raise DeviceError(f"{operation} got tensors on the host and on the device")
    # A scalar on the host may be read, but not written.
    if operation._schema.is_mutable and operands[0].is_cpu:
        raise DeviceError(f"{operation} writes a result from the device into a tensor on the host")


class Call:
    """Translates one operation's operands to the host, and its results back."""

    def __init__(self):
        self.operands = {}
        self.storages = {}

    def to_host(self, tensor):
        on_host = tensor
        if tensor.is_meta:
            storage = tensor.untyped_storage()
            on_host = point_at(torch.empty(0, dtype=tensor.dtype), storage.numbers, tensor)
            self.storages[storage.numbers] = storage
        self.operands[on_host] = tensor
        return on_host

    def to_device(self, result):
        if result in self.operands:  # an operation in place, which may also have changed the shape
            tensor = self.operands[result]
            if tensor.is_meta and (tensor.shape, tensor.stride()) != (result.shape, result.stride()):
                point_at(tensor, tensor.untyped_storage(), result)
            return tensor
        if result.dtype == torch.float64:
            raise DeviceError("this device has no float64")
        numbers = result.untyped_storage()
        if numbers not in self.storages:
            self.storages[numbers] = torch.UntypedStorage(numbers.nbytes(), device=DEVICE)
            self.storages[numbers].numbers = numbers
        return point_at(torch.empty(0, dtype=result.dtype, device=DEVICE), self.storages[numbers], result)


class Operations(TorchDispatchMode):
    """Runs the device's operations, and counts what ran where."""

    def __init__(self):
        super().__init__()
        self.on_device = Counter()
        self.on_host = Counter()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        destination = kwargs.get("device")
        reads_device = any(tensor.is_meta for tensor in tensors_in([args, kwargs]))
        if not reads_device and destination != DEVICE:
            self.on_host[operation.overloadpacket] += 1
            return operation(*args, **kwargs)

        self.on_device[operation.overloadpacket] += 1
        if reads_device:
            check_operands(operation, args, kwargs)
        if destination is not None:
            kwargs = kwargs | {"device": HOST}
        call = Call()
        results = operation(*map_tensors(call.to_host, args), **map_tensors(call.to_host, kwargs))
        return results if destination == HOST else map_tensors(call.to_device, results)


def index_on_host(index):
    if isinstance(index, tuple):
        return tuple(index_on_host(part) for part in index)
    if isinstance(index, list) and not index:
        return torch.zeros(0, dtype=torch.long)
    return torch.tensor(index) if isinstance(index, list | np.ndarray) else index


class PythonValues(TorchFunctionMode):
    """torch drops Python's numbers on their way to a meta tensor, so they take a detour by a tensor on the host."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and kwargs.get("device") in (DEVICE, DEVICE.type):
            return function(*args, **kwargs | {"device": HOST}).to(DEVICE)
        if function is torch.Tensor.new_tensor and args[0].is_meta:
            return torch.tensor(args[1], **{"dtype": args[0].dtype} | kwargs).to(DEVICE)
        if function is torch.Tensor.__getitem__ and args[0].is_meta:
            return function(args[0], index_on_host(args[1]))
        if function is torch.Tensor.__setitem__ and args[0].is_meta:
            tensor, index, value = args
            if not isinstance(value, torch.Tensor):
                value = torch.tensor(value, dtype=tensor.dtype).to(DEVICE)
            return function(tensor, index_on_host(index), value)
        return function(*args, **kwargs)
