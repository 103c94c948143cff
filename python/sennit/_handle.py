"""The life of a communicator: forming, failing and freeing."""

import contextlib
import ctypes
import math
import operator
import threading
import warnings
from collections.abc import Iterable, Iterator
from ctypes import c_int, c_void_p
from typing import TypeVar

from ._native import Config, Error, Status, UniqueId, call

T = TypeVar("T", bound="Handle")


def unique_id() -> bytes:
    """Names a communicator that is yet to form. Pass it to every rank by any means."""
    made = UniqueId()
    call("get_unique_id", made)
    return bytes(made)


def as_int(value: int, what: str) -> int:
    """ctypes would silently wrap a larger one."""
    if not -(2**31) <= operator.index(value) < 2**31:
        raise ValueError(f"The {what} is {value}, which is out of range.")
    return operator.index(value)


def _config(name: str | None, timeout: float | None, reproducible: bool) -> Config:
    if timeout is not None and not timeout > 0:
        raise ValueError(f"The timeout is {timeout}. Give a positive number of seconds, or math.inf.")
    seconds = 0 if timeout is None else -1 if math.isinf(timeout) else timeout
    return Config(ctypes.sizeof(Config), name.encode() if name else None, seconds, reproducible=int(reproducible))


class Handle:
    def __init__(self, handle: int) -> None:
        """Takes ownership of a sennit_comm. Programs call from_env, from_id or local."""
        self._lock = threading.Lock()
        self._users = 0
        self._handle: int | None = handle
        rank, size = c_int(), c_int()
        call("comm_rank", handle, rank)
        call("comm_size", handle, size)
        self._rank, self._size = rank.value, size.value

    @classmethod
    def from_env(
        cls: type[T], *, name: str | None = None, timeout: float | None = None, reproducible: bool = False
    ) -> T:
        """Under `sennit run`, torchrun, mpirun or srun. With no launcher, a communicator of one rank."""
        handle = c_void_p()
        call("comm_init_env", handle, _config(name, timeout, reproducible))
        return cls(handle.value or 0)

    @classmethod
    def from_id(
        cls: type[T],
        id: bytes,
        *,
        rank: int,
        size: int,
        name: str | None = None,
        timeout: float | None = None,
        reproducible: bool = False,
    ) -> T:
        """With what unique_id() gave one of the ranks."""
        if len(id) != ctypes.sizeof(UniqueId):
            raise ValueError(f"The id has {len(id)} bytes. Pass what sennit.unique_id() returned.")
        handle, config = c_void_p(), _config(name, timeout, reproducible)
        call(
            "comm_init_rank", handle, as_int(size, "size"), UniqueId.from_buffer_copy(id), as_int(rank, "rank"), config
        )
        return cls(handle.value or 0)

    @classmethod
    def local(
        cls: type[T], size: int, *, name: str | None = None, timeout: float | None = None, reproducible: bool = False
    ) -> list[T]:
        """All ranks in this process. Drive them from a thread each, or from one thread in groups."""
        if not 0 < size <= 2**16:
            raise ValueError(f"The size is {size}. Give the number of ranks.")
        handles = (c_void_p * size)()
        call("comm_init_all", handles, size, _config(name, timeout, reproducible))
        return [cls(handle or 0) for handle in handles]

    @property
    def rank(self) -> int:
        return self._rank

    @property
    def size(self) -> int:
        return self._size

    def split(self: T, color: int | None, key: int = 0) -> T | None:
        """Collective. Ranks of one color form a communicator, ordered by key and then by rank. None gives None."""
        if is_in_group():
            raise Error(Status.INVALID_USAGE, "A communicator cannot be split inside a group. Do it before.")
        child = c_void_p()
        with self._use() as handle:
            call("comm_split", handle, -1 if color is None else as_int(color, "color"), as_int(key, "key"), child, None)
        return type(self)(child.value) if child.value else None

    def shrink(self: T, excluded: Iterable[int] = ()) -> T:
        """Collective over the ranks that go on, also after a failure. This communicator is still to be closed."""
        ranks, child = [as_int(rank, "rank") for rank in excluded], c_void_p()
        with self._use() as handle:
            call("comm_shrink", handle, (c_int * len(ranks))(*ranks), len(ranks), child, None)
        return type(self)(child.value or 0)

    def check(self) -> None:
        """Raises the communicator's failure, if any. Call it after synchronising a CUDA stream. Any thread."""
        with self._use() as handle:
            call("comm_status", handle)

    def interrupt(self) -> None:
        """Fails every rank's waiting and later calls. Any thread."""
        with self._use() as handle:
            call("comm_interrupt", handle)

    def close(self) -> None:
        """Frees the communicator, without waiting for the other ranks. Closing it again does nothing."""
        self._free("comm_destroy")

    def __enter__(self: T) -> T:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._free("comm_destroy" if kind is None else "comm_abort")

    def __del__(self) -> None:
        if getattr(self, "_handle", None):
            warnings.warn("A sennit.Communicator was not closed.", ResourceWarning, stacklevel=1, source=self)
            with contextlib.suppress(Error):
                self.close()

    def __reduce__(self) -> str:
        raise TypeError("A communicator cannot be copied or pickled. Pass sennit.unique_id() to form another.")

    @contextlib.contextmanager
    def _use(self) -> Iterator[int]:
        with self._lock:
            if not self._handle:
                raise Error(Status.INVALID_USAGE, "The communicator is closed. Make a new one.")
            handle = self._handle
            self._users += 1
        try:
            yield handle
        finally:
            with self._lock:
                self._users -= 1

    def _free(self, how: str) -> None:
        with self._lock:
            if self._users:
                raise Error(Status.INVALID_USAGE, "A thread or a group is using the communicator. Let it finish first.")
            handle, self._handle = self._handle, None
        call(how, handle)


class _OpenGroup(threading.local):
    held: contextlib.ExitStack | None = None


_open = _OpenGroup()


def is_in_group() -> bool:
    return _open.held is not None


def hold_in_group(comm: Handle, buffers: object) -> None:
    """A group's calls run at its end, so what they use must last until then."""
    if _open.held is not None:
        _open.held.enter_context(comm._use())
        _open.held.callback(lambda: buffers)


@contextlib.contextmanager
def group() -> Iterator[None]:
    """The calls inside start together at its end, as an exchange of sends and receives needs. Groups nest."""
    if is_in_group():
        yield
        return
    with contextlib.ExitStack() as held:
        call("group_start")
        _open.held = held
        try:
            yield
        finally:
            _open.held = None
            call("group_end")
