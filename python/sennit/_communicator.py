"""The collectives. The C API trusts its counts, so here every buffer's size is checked."""

import operator
from collections.abc import Sequence
from ctypes import Array, c_size_t
from typing import Literal, TypeAlias, get_args

from ._buffer import DATATYPES, Buffer, Memory, find
from ._handle import Handle, as_int, hold_in_group
from ._native import Stream, call

# In the order of sennit_op.
Op: TypeAlias = Literal["sum", "prod", "max", "min", "avg", "band", "bor", "bxor"]

_OPS = {name: number for number, name in enumerate(get_args(Op))}
_BYTES = DATATYPES["uint8"]
_BLOCKING, _CUDA_STREAM = 0, 2


def _reduction(memory: Memory, op: Op) -> tuple[int, int, int]:
    """How many of the library's elements make one of the buffer's, their type, and the operation."""
    if op not in _OPS:
        raise ValueError(f"The operation is {op!r}. Give one of {', '.join(_OPS)}.")
    if memory.dtype in DATATYPES:
        return 1, DATATYPES[memory.dtype], _OPS[op]
    if memory.dtype == "bool" and op != "avg":
        return 1, _BYTES, _OPS["max" if op == "sum" else op]
    if memory.dtype in ("complex64", "complex128") and op in ("sum", "avg"):
        return 2, DATATYPES[f"float{memory.element_bytes * 4}"], _OPS[op]
    raise TypeError(f"Elements of {memory.dtype} have no {op}. Convert the array to another type.")


def _pair(input: Buffer, output: Buffer | None, stream: int | None) -> tuple[Memory, Memory]:
    """With no output, the call is in place."""
    source = find(input, writable=output is None, stream=stream)
    target = source if output is None else find(output, writable=True, stream=stream)
    if source.dtype != target.dtype:
        raise TypeError(f"The input is {source.dtype} and the output {target.dtype}. Give them one type.")
    return source, target


def _require(memory: Memory, role: str, elements: int) -> None:
    if memory.elements != elements:
        raise ValueError(f"The {role} has {memory.elements} elements. It needs {elements}.")


class Communicator(Handle):
    """One rank of a job.

    Buffers are C-contiguous, and only their sizes matter, not their shapes. Without `stream` they are in host memory,
    and a call returns when they are ready. With one, the address of a cudaStream_t, it returns once queued there.
    """

    def all_reduce(
        self, input: Buffer, output: Buffer | None = None, *, op: Op = "sum", stream: int | None = None
    ) -> None:
        """Reduces all ranks' inputs into each rank's output, or in place."""
        a, b = _pair(input, output, stream)
        _require(b, "output", a.elements)
        parts, datatype, fold = _reduction(a, op)
        self._run("all_reduce", (a, b), stream, a.address, b.address, a.elements * parts, datatype, fold)

    def reduce(
        self, input: Buffer, output: Buffer | None = None, *, root: int, op: Op = "sum", stream: int | None = None
    ) -> None:
        """Reduces into the root's output, or in place. The other ranks' outputs are not used."""
        a, b = _pair(input, output, stream) if self._is(root) else (find(input, writable=False, stream=stream),) * 2
        _require(b, "output", a.elements)
        parts, datatype, fold = _reduction(a, op)
        self._run("reduce", (a, b), stream, a.address, b.address, a.elements * parts, datatype, fold, root)

    def broadcast(self, buffer: Buffer, *, root: int, stream: int | None = None) -> None:
        """Copies the root's buffer into the others'."""
        a = find(buffer, writable=not self._is(root), stream=stream)
        self._run("broadcast", a, stream, a.address, a.address, a.bytes, _BYTES, root)

    def all_gather(
        self, input: Buffer, output: Buffer, *, counts: Sequence[int] | None = None, stream: int | None = None
    ) -> None:
        """Lays all ranks' inputs end to end. If sizes differ, every rank passes the same `counts` of elements."""
        a, b = _pair(input, output, stream)
        if counts is None:
            _require(b, "output", a.elements * self.size)
            return self._run("all_gather", (a, b), stream, a.address, b.address, a.bytes, _BYTES)
        blocks = self._blocks(b, "output", counts, a.element_bytes)
        _require(a, "input", counts[self.rank])
        self._run("all_gather_v", (a, b), stream, a.address, b.address, blocks, None, _BYTES)

    def reduce_scatter(
        self,
        input: Buffer,
        output: Buffer,
        *,
        op: Op = "sum",
        counts: Sequence[int] | None = None,
        stream: int | None = None,
    ) -> None:
        """Reduces, and gives each rank its block of the result: an equal share, or as all ranks' `counts` say."""
        a, b = _pair(input, output, stream)
        parts, datatype, fold = _reduction(a, op)
        if counts is None:
            _require(a, "input", b.elements * self.size)
            return self._run("reduce_scatter", (a, b), stream, a.address, b.address, b.elements * parts, datatype, fold)
        blocks = self._blocks(a, "input", counts, parts)
        _require(b, "output", counts[self.rank])
        self._run("reduce_scatter_v", (a, b), stream, a.address, blocks, None, b.address, datatype, fold)

    def all_to_all(
        self,
        input: Buffer,
        output: Buffer,
        *,
        input_counts: Sequence[int] | None = None,
        output_counts: Sequence[int] | None = None,
        stream: int | None = None,
    ) -> None:
        """Sends block r of the input to rank r. Blocks are equal, unless every rank passes both lists of counts."""
        a, b = _pair(input, output, stream)
        if input_counts is None and output_counts is None:
            if a.elements % self.size != 0:
                raise ValueError(f"{self.size} ranks cannot share {a.elements} elements equally. Pass the counts.")
            _require(b, "output", a.elements)
            return self._run("all_to_all", (a, b), stream, a.address, b.address, a.bytes // self.size, _BYTES)
        if input_counts is None or output_counts is None:
            raise ValueError("Only one list of counts is given. Pass both or neither.")
        sent = self._blocks(a, "input", input_counts, a.element_bytes)
        received = self._blocks(b, "output", output_counts, a.element_bytes)
        self._run("all_to_all_v", (a, b), stream, a.address, sent, None, b.address, received, None, _BYTES)

    def gather(self, input: Buffer, output: Buffer | None, *, root: int, stream: int | None = None) -> None:
        """Lays all ranks' inputs end to end in the root's output. The others may pass None."""
        if self._is(root):
            a, b = _pair(input, _given(output, "output"), stream)
            _require(b, "output", a.elements * self.size)
            return self._run("gather", (a, b), stream, a.address, b.address, a.bytes, _BYTES, root)
        a = find(input, writable=False, stream=stream)
        self._run("gather", a, stream, a.address, None, a.bytes, _BYTES, root)

    def scatter(self, input: Buffer | None, output: Buffer, *, root: int, stream: int | None = None) -> None:
        """Gives each rank its block of the root's input. The others may pass None."""
        if self._is(root):
            a, b = _pair(_given(input, "input"), output, stream)
            _require(a, "input", b.elements * self.size)
            return self._run("scatter", (a, b), stream, a.address, b.address, b.bytes, _BYTES, root)
        b = find(output, writable=True, stream=stream)
        self._run("scatter", b, stream, None, b.address, b.bytes, _BYTES, root)

    def barrier(self, *, stream: int | None = None) -> None:
        self._run("barrier", None, stream)

    def send(self, input: Buffer, peer: int, *, stream: int | None = None) -> None:
        """It may wait for its receive, so put an exchange in a group()."""
        a = find(input, writable=False, stream=stream)
        self._run("send", a, stream, a.address, a.bytes, _BYTES, as_int(peer, "peer"))

    def recv(self, output: Buffer, peer: int, *, stream: int | None = None) -> None:
        b = find(output, writable=True, stream=stream)
        self._run("recv", b, stream, b.address, b.bytes, _BYTES, as_int(peer, "peer"))

    def _is(self, root: int) -> bool:
        return as_int(root, "root") == self.rank

    def _blocks(self, whole: Memory, role: str, counts: Sequence[int], scale: int) -> Array[c_size_t]:
        numbers = [operator.index(count) for count in counts]
        if len(numbers) != self.size or min(numbers) < 0:
            raise ValueError(f"The {role}'s counts are {numbers}. Give 0 or more for each of {self.size} ranks.")
        _require(whole, role, sum(numbers))
        return (c_size_t * self.size)(*(number * scale for number in numbers))

    def _run(self, name: str, buffers: object, stream: int | None, *arguments: object) -> None:
        where = Stream(_BLOCKING, None) if stream is None else Stream(_CUDA_STREAM, stream)
        hold_in_group(self, buffers)
        with self._use() as handle:
            call(name, *arguments, handle, where)


def _given(buffer: Buffer | None, role: str) -> Buffer:
    if buffer is None:
        raise ValueError(f"The root's {role} is None. Pass a buffer with a block for each rank.")
    return buffer
