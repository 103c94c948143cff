"""The installed package, with a thread for each rank. NumPy's arithmetic gives what to expect."""

import array
import copy
import functools
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import sennit

SIZE = 3
RANKS = range(SIZE)
FOLDS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}
BITWISE = {"band": np.bitwise_and, "bor": np.bitwise_or, "bxor": np.bitwise_xor}


def data(seed, count=6, dtype="float32"):
    return np.random.default_rng(seed).integers(-3, 4, count).astype(dtype)


def on_every_rank(body):
    def run(comm):
        with comm:
            body(comm)

    def test():
        with ThreadPoolExecutor(SIZE) as threads:
            runs = [threads.submit(run, comm) for comm in sennit.Communicator.local(SIZE, timeout=60)]
        for finished in sorted(runs, key=lambda each: isinstance(each.exception(), sennit.Error)):
            finished.result()

    return test


class OnlyDLPack:
    def __init__(self, values, versioned=True):
        self.values, self.versioned = values, versioned
        self.__dlpack_device__ = values.__dlpack_device__

    def __dlpack__(self, **options):
        if options and not self.versioned:
            raise TypeError("unexpected keyword")
        return self.values.__dlpack__(**options)


@on_every_rank
def test_every_type_and_operation_by_either_protocol(comm):
    for dtype in map(np.dtype, ["?", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"]):
        for op, fold in (FOLDS if dtype.kind == "f" else FOLDS | BITWISE).items():
            for wrap in (np.asarray, OnlyDLPack, functools.partial(OnlyDLPack, versioned=False)):
                values = data(comm.rank, 60, dtype)
                comm.all_reduce(wrap(values.reshape(6, 1, 10)), op=op)
                assert_array_equal(values, functools.reduce(fold, [data(r, 60, dtype) for r in RANKS]))
    values = data(comm.rank) * 1j + comm.rank
    comm.all_reduce(values * 3, values, op="avg")
    assert_array_equal(values, sum(data(r) * 1j + r for r in RANKS))


@on_every_rank
def test_rooted_calls(comm):
    mine, is_root = data(comm.rank), comm.rank == 1
    total = np.zeros_like(mine)
    comm.reduce(mine, total, root=1)
    assert_array_equal(total, sum(map(data, RANKS)) if is_root else 0)
    text = b"hello" if is_root else bytearray(5)
    comm.broadcast(text, root=1)
    assert text == b"hello"
    whole = np.zeros((SIZE, 6), "float32") if is_root else None
    comm.gather(mine, whole, root=1)
    comm.scatter(whole[::-1].copy() if is_root else None, mine, root=1)
    assert_array_equal(mine, data(SIZE - 1 - comm.rank))


@on_every_rank
def test_even_and_uneven_blocks(comm):
    for counts in (None, [3, 0, 5]):
        sizes = counts or [4] * SIZE
        whole, part = data(9, sum(sizes)), data(comm.rank, sizes[comm.rank])
        comm.all_gather(part, whole, counts=counts)
        assert_array_equal(whole, np.concatenate([data(r, sizes[r]) for r in RANKS]))
        comm.reduce_scatter(whole * comm.rank, part, counts=counts)
        assert_array_equal(part, data(comm.rank, sizes[comm.rank]) * sum(RANKS))

    received = array.array("i", [0] * SIZE)
    comm.all_to_all(array.array("i", [10 * comm.rank + r for r in RANKS]), received)
    assert list(received) == [10 * r + comm.rank for r in RANKS]
    received = np.zeros(sum(RANKS))
    sent = np.full(SIZE * comm.rank, float(comm.rank))
    comm.all_to_all(sent, received, input_counts=[comm.rank] * SIZE, output_counts=list(RANKS))
    assert_array_equal(received, [1, 2, 2])


@on_every_rank
def test_a_group_keeps_temporary_buffers_alive(comm):
    received = np.zeros(1_000_000, "float32")
    with sennit.group():
        comm.send(data(comm.rank, received.size), (comm.rank + 1) % SIZE)
        comm.recv(received, (comm.rank - 1) % SIZE)
        np.zeros_like(received).fill(77)
        with pytest.raises(sennit.Error, match="is using"):
            comm.close()
    assert_array_equal(received, data((comm.rank - 1) % SIZE, received.size))


@on_every_rank
def test_split_and_shrink(comm):
    pair = comm.split(None if comm.rank == 1 else 0, -comm.rank)
    if comm.rank == 1:
        assert pair is None
        return
    with pair, comm.shrink([1]) as rest:
        assert (pair.size, pair.rank, rest.size, rest.rank) == (2, 1 - comm.rank // 2, 2, comm.rank // 2)
        rest.barrier()


@on_every_rank
def test_bad_buffers_are_refused_before_anything_is_sent(comm):
    good, frozen = data(0), data(0)
    frozen.flags.writeable = False
    for text, call in [
        ("C-contiguous", lambda: comm.all_reduce(good[::2])),
        ("C-contiguous", lambda: comm.all_reduce(OnlyDLPack(good.reshape(2, 3).T))),
        ("read-only", lambda: comm.all_reduce(frozen)),
        ("read-only", lambda: comm.all_reduce(OnlyDLPack(frozen))),
        ("Python objects", lambda: comm.broadcast(np.array([None]), root=0)),
        ("no memory", lambda: comm.all_reduce([1.0])),
        ("one type", lambda: comm.all_reduce(good, good.astype("i4"))),
        ("have no sum", lambda: comm.all_reduce(good.astype(good.dtype.newbyteorder()))),
        ("Give one of", lambda: comm.all_reduce(good, op="mean")),
        ("It needs 18", lambda: comm.all_gather(good, data(1))),
        ("Give 0 or more", lambda: comm.all_gather(good, data(1), counts=[7, -1, 0])),
        ("out of range", lambda: comm.broadcast(good, root=2**32)),
        ("root", lambda: comm.broadcast(good, root=3)),
        ("host memory", lambda: comm.all_reduce(good, stream=0)),
        ("pickled", lambda: copy.copy(comm)),
    ]:
        with pytest.raises((TypeError, ValueError, sennit.Error), match=text):
            call()
    comm.all_reduce(frozen, good)
    assert_array_equal(good, SIZE * frozen)


def test_failures_carry_their_status():
    id = sennit.unique_id()
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(lambda rank: sennit.Communicator.from_id(id, rank=rank, size=2), (0, 1))
    timer = threading.Timer(0.05, second.interrupt)
    timer.start()
    with pytest.raises(sennit.Error) as failure, first:
        first.barrier()
    assert failure.value.status is sennit.Status.ABORTED
    timer.join()
    second.close()
    with pytest.raises(sennit.Error, match="closed"):
        first.barrier()

    first, second = sennit.Communicator.local(2, name="impatient", timeout=0.2)
    with first, second, pytest.raises(sennit.Error, match="impatient") as failure:
        first.barrier()
    assert failure.value.status is sennit.Status.TIMEOUT
