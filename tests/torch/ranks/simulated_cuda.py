"""CUDA tensors on the simulator, for a PyTorch that was built without CUDA. They can be made, viewed and copied."""

import ctypes
import os
from ctypes import POINTER, byref, c_size_t, c_void_p

import torch

runtime = ctypes.CDLL(os.environ["GPU_SIMULATOR"])
streams = ctypes.CDLL(os.environ["SIMULATED_STREAMS"])
streams.this_threads_stream.restype = POINTER(c_void_p)
open_capsule = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
BY_ADDRESS, NON_BLOCKING, DLPACK_CUDA = 4, 1, 2


def cuda(name, *arguments):
    assert getattr(runtime, f"cuda{name}")(*arguments) == 0, name


def current_stream():
    return streams.this_threads_stream().contents


def switch_to_a_new_stream():
    cuda("StreamCreateWithFlags", streams.this_threads_stream(), NON_BLOCKING)


def empty(size, dtype=None, **_):
    """A host tensor's DLPack capsule, with another address and device. The memory is never freed."""
    host, address, device = torch.empty(size, dtype=dtype), c_void_p(), ctypes.c_int()
    cuda("GetDevice", byref(device))
    cuda("Malloc", byref(address), c_size_t(max(host.nbytes, 1)))
    capsule = torch.utils.dlpack.to_dlpack(host)
    tensor = open_capsule(capsule, b"dltensor")
    c_void_p.from_address(tensor).value = address.value
    (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = DLPACK_CUDA, device.value
    return torch.from_dlpack(capsule)


def addresses(tensor):
    offsets = [0]
    for length, stride in zip(tensor.shape, tensor.stride(), strict=True):
        offsets = [offset + i * stride for offset in offsets for i in range(length)]
    return [c_void_p(tensor.data_ptr() + offset * tensor.itemsize) for offset in offsets]


def copy(to, source, non_blocking=False):
    """On the current stream, and as in PyTorch the host waits only if one side is its own."""
    assert to.dtype == source.dtype
    for pair in zip(addresses(to), addresses(source), strict=True):
        cuda("MemcpyAsync", *pair, c_size_t(to.itemsize), BY_ADDRESS, current_stream())
    if to.device != source.device:
        cuda("StreamSynchronize", current_stream())
    return to


def as_on_the_host(operator):
    keys = torch.DispatchKeySet(torch.DispatchKey.CPU)
    return lambda *arguments: operator.redispatch(keys, *arguments)


kernels = torch.library.Library("aten", "IMPL", "CUDA")
kernels.impl("empty.memory_format", empty)
kernels.impl("copy_", copy)
kernels.impl("as_strided", as_on_the_host(torch.ops.aten.as_strided.default))
kernels.impl("view", as_on_the_host(torch.ops.aten.view.default))
torch.cuda._lazy_init = lambda: None
torch.cuda.get_device_capability = lambda _: (9, 0)


def on_gpu(*values):
    return empty([len(values)]).copy_(torch.tensor(values, dtype=torch.float32))


def read(tensor):
    return torch.empty(tensor.shape).copy_(tensor).tolist()
