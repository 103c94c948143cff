"""The declarations of sennit.h. The library is loaded at first use, since `import torch` imports this package."""

import ctypes
import enum
import functools
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_size_t, c_void_p
from typing import Any

from ._paths import LIBRARY


class Status(enum.IntEnum):
    DEVICE = 1
    SYSTEM = 2
    INTERNAL = 3
    INVALID_ARGUMENT = 4
    INVALID_USAGE = 5
    REMOTE = 6
    IN_PROGRESS = 7
    TIMEOUT = 8
    MISMATCH = 9
    ABORTED = 10
    UNSUPPORTED = 11


class Error(RuntimeError):
    """A failure that the library reports. Its text gives the cause and the remedy."""

    def __init__(self, status: Status, text: str) -> None:
        super().__init__(status, text)
        self.status = status

    def __str__(self) -> str:
        return str(self.args[1])


class Stream(ctypes.Structure):
    _fields_ = (("kind", c_int32), ("handle", c_void_p))


class UniqueId(ctypes.Structure):
    _fields_ = (("bytes", ctypes.c_ubyte * 128),)


class Config(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("name", c_char_p),
        ("timeout_seconds", c_double),
        ("algorithm", c_char_p),
        ("protocol", c_char_p),
        ("idle", c_void_p),
        ("idle_user_data", c_void_p),
        ("reproducible", c_int32),
        ("nonblocking", c_int32),
    )


_COMM, _NEW_COMM, _CONFIG, _SIZES = c_void_p, POINTER(c_void_p), POINTER(Config), POINTER(c_size_t)
_EVEN = (c_void_p, c_void_p, c_size_t, c_int32)
_ARGUMENTS: dict[str, tuple[Any, ...]] = {
    "get_unique_id": (POINTER(UniqueId),),
    "comm_init_rank": (_NEW_COMM, c_int, UniqueId, c_int, _CONFIG),
    "comm_init_env": (_NEW_COMM, _CONFIG),
    "comm_init_all": (_NEW_COMM, c_int, _CONFIG),
    "comm_split": (_COMM, c_int, c_int, _NEW_COMM, _CONFIG),
    "comm_shrink": (_COMM, POINTER(c_int), c_int, _NEW_COMM, _CONFIG),
    "comm_destroy": (_COMM,),
    "comm_interrupt": (_COMM,),
    "comm_abort": (_COMM,),
    "comm_status": (_COMM,),
    "comm_rank": (_COMM, POINTER(c_int)),
    "comm_size": (_COMM, POINTER(c_int)),
    "all_reduce": (*_EVEN, c_int32, _COMM, Stream),
    "reduce": (*_EVEN, c_int32, c_int, _COMM, Stream),
    "broadcast": (*_EVEN, c_int, _COMM, Stream),
    "all_gather": (*_EVEN, _COMM, Stream),
    "reduce_scatter": (*_EVEN, c_int32, _COMM, Stream),
    "all_to_all": (*_EVEN, _COMM, Stream),
    "gather": (*_EVEN, c_int, _COMM, Stream),
    "scatter": (*_EVEN, c_int, _COMM, Stream),
    "barrier": (_COMM, Stream),
    "all_gather_v": (c_void_p, c_void_p, _SIZES, _SIZES, c_int32, _COMM, Stream),
    "reduce_scatter_v": (c_void_p, _SIZES, _SIZES, c_void_p, c_int32, c_int32, _COMM, Stream),
    "all_to_all_v": (c_void_p, _SIZES, _SIZES, c_void_p, _SIZES, _SIZES, c_int32, _COMM, Stream),
    "send": (c_void_p, c_size_t, c_int32, c_int, _COMM, Stream),
    "recv": (c_void_p, c_size_t, c_int32, c_int, _COMM, Stream),
    "group_start": (),
    "group_end": (),
}


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(str(LIBRARY))
    except OSError as error:
        raise ImportError(f"sennit: {error}. Install the package on this machine with `pip install`.") from None
    loaded.sennit_last_error.restype = c_char_p
    for name, arguments in _ARGUMENTS.items():
        getattr(loaded, f"sennit_{name}").argtypes = arguments
    return loaded


def call(name: str, *arguments: object) -> None:
    """Calls sennit_NAME without the GIL."""
    if status := getattr(library(), f"sennit_{name}")(*arguments):
        raise Error(Status(status), library().sennit_last_error().decode(errors="replace"))


def version() -> str:
    """The library's version."""
    number = library().sennit_version()
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"
