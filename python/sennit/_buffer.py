"""Finds the memory of an array, through the buffer protocol or DLPack."""

import contextlib
import ctypes
import math
import sys
from ctypes import (
    POINTER,
    c_char_p,
    c_int,
    c_int32,
    c_int64,
    c_ssize_t,
    c_uint8,
    c_uint16,
    c_uint32,
    c_uint64,
    c_void_p,
)
from typing import Any, NamedTuple, Protocol, TypeAlias


class _SupportsBuffer(Protocol):
    def __buffer__(self, flags: int, /) -> memoryview: ...


class _SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


Buffer: TypeAlias = _SupportsBuffer | _SupportsDLPack

# In the order of sennit_datatype.
_DATATYPES = (
    *("int8", "uint8", "int32", "uint32", "int64", "uint64", "float16", "float32", "float64", "bfloat16"),
    *("float8_e4m3fn", "float8_e5m2", "int16", "uint16"),
)
DATATYPES = {name: number for number, name in enumerate(_DATATYPES)}


class Memory(NamedTuple):
    address: int
    elements: int
    element_bytes: int
    dtype: str
    owner: object  # keeps it alive and in place

    @property
    def bytes(self) -> int:
        return self.elements * self.element_bytes


def find(buffer: Buffer, *, writable: bool, stream: int | None) -> Memory:
    """The memory must be on the host if there is no stream, and else within a GPU's reach."""
    if stream is None:
        try:
            view = memoryview(buffer)  # type: ignore[arg-type]
        except (TypeError, ValueError):
            pass
        else:
            return _from_view(view, writable)
    if not hasattr(buffer, "__dlpack__"):
        wanted = "an array or a buffer" if stream is None else "a GPU array with __dlpack__, or no stream"
        raise TypeError(f"This {type(buffer).__name__} has no memory that Sennit can use. Pass {wanted}.")
    return _from_dlpack(buffer, writable, stream)


def _check(contiguous: bool, read_only: bool, writable: bool) -> None:
    if not contiguous:
        raise ValueError("The buffer is not C-contiguous. Pass a contiguous copy.")
    if read_only and writable:
        raise ValueError("The output is read-only. Pass a buffer that can be written.")


def _python_function(name: str, result: Any, *arguments: Any) -> Any:
    # A prototype of our own, since those of ctypes.pythonapi are shared with other packages.
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


# ---- The buffer protocol ----


class _PyBuffer(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("address", "owner")),
        *((name, c_ssize_t) for name in ("length", "item_size")),
        *((name, c_int) for name in ("read_only", "dimensions")),
        *((name, c_void_p) for name in ("format", "shape", "strides", "suboffsets", "internal")),
    )


_KINDS = {
    **dict.fromkeys("bhilqn", "int"),
    **dict.fromkeys("BHILQNc", "uint"),
    **dict.fromkeys("efd", "float"),
    **dict.fromkeys(("Zf", "Zd"), "complex"),
}
_NATIVE_ORDER = "@=" + ("<" if sys.byteorder == "little" else ">")


def _from_view(view: memoryview, writable: bool) -> Memory:
    _check(view.c_contiguous, view.readonly, writable)
    code = view.format.lstrip(_NATIVE_ORDER)
    if "O" in "".join(code.split(":")[::2]):  # the names of fields stand between colons
        raise TypeError("The buffer holds Python objects, which mean nothing to another rank. Pickle them.")
    dtype = "bool" if code == "?" else f"{_KINDS[code]}{view.itemsize * 8}" if code in _KINDS else repr(view.format)
    exported = _PyBuffer()
    _get_buffer(view, exported, 0)
    address = exported.address or 0
    _release_buffer(exported)
    return Memory(address, view.nbytes // max(view.itemsize, 1), view.itemsize, dtype, view)


# ---- DLPack ----


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device_id", c_int32),
        ("dimensions", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


_CPU, _CUDA, _PINNED, _MANAGED = 1, 2, 3, 13
_READ_ONLY, _COPIED = 1, 2
_LEGACY_DEFAULT_STREAM = 1  # DLPack forbids 0
_SIZED_CODES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_OTHER_CODES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2"}


def _from_dlpack(array: Any, writable: bool, stream: int | None) -> Memory:
    device = int(array.__dlpack_device__()[0])
    if device not in (_CPU, _CUDA, _PINNED, _MANAGED):
        raise ValueError(f"The array is on a device of DLPack type {device}. Move it to the host or a CUDA GPU.")
    if device == _CUDA and stream is None:
        raise ValueError("The array is on a GPU. Pass the CUDA stream to run on, as stream=.")
    if device == _CPU and stream is not None:
        raise ValueError("The array is in host memory, which a CUDA stream cannot reach. Leave out stream=.")
    # The producer makes that stream wait for its pending work on the array.
    options = {} if stream is None or device == _PINNED else {"stream": stream or _LEGACY_DEFAULT_STREAM}
    capsule = None
    with contextlib.suppress(TypeError):
        capsule = array.__dlpack__(max_version=(1, 0), **options)
    if capsule is None:
        capsule = array.__dlpack__(**options)

    # The capsule is only borrowed from, so it frees the tensor when it goes.
    if _is_capsule(capsule, b"dltensor_versioned"):
        versioned = _VersionedTensor.from_address(_open_capsule(capsule, b"dltensor_versioned"))
        if versioned.major != 1:
            raise ValueError(f"The array speaks DLPack {versioned.major}, and Sennit speaks 1.")
        tensor, read_only = versioned.tensor, bool(versioned.flags & (_READ_ONLY | _COPIED))
    else:
        tensor, read_only = _Tensor.from_address(_open_capsule(capsule, b"dltensor")), False
    if tensor.lanes != 1 or tensor.bits % 8 != 0:
        raise TypeError("The array's elements are vectors or parts of bytes. View it as uint8.")
    shape = tensor.shape[: tensor.dimensions]
    count = math.prod(shape)
    dense = not tensor.strides or all(
        n == 1 or tensor.strides[i] == math.prod(shape[i + 1 :]) for i, n in enumerate(shape)
    )
    _check(dense or count == 0, read_only, writable)
    kind = _SIZED_CODES.get(tensor.code)
    dtype = f"{kind}{tensor.bits}" if kind else _OTHER_CODES.get(tensor.code, f"DLPack type {tensor.code}")
    return Memory((tensor.data or 0) + tensor.byte_offset, count, tensor.bits // 8, dtype, capsule)


_get_buffer = _python_function("PyObject_GetBuffer", c_int, ctypes.py_object, POINTER(_PyBuffer), c_int)
_release_buffer = _python_function("PyBuffer_Release", None, POINTER(_PyBuffer))
_is_capsule = _python_function("PyCapsule_IsValid", c_int, ctypes.py_object, c_char_p)
_open_capsule = _python_function("PyCapsule_GetPointer", c_void_p, ctypes.py_object, c_char_p)
