"""The backend's CUDA side, with a simulated GPU for each rank. Gloo's barrier fixes who goes first."""

import datetime
from unittest import mock

import pytest
import torch.distributed as dist

from simulated_cuda import cuda, current_stream, on_gpu, read, streams, switch_to_a_new_stream


def new_group():
    cuda("SetDevice", dist.get_rank())
    with mock.patch("torch.version.cuda", "13"), mock.patch("torch.cuda.device_count", lambda: 1):
        group = dist.new_group(timeout=datetime.timedelta(seconds=100))
    dist.all_reduce(on_gpu(0), group=group)  # a first call waits on the host for its peers
    dist.barrier(group)
    return group


@pytest.fixture(scope="module")
def group(world):
    group = new_group()
    yield group
    dist.destroy_process_group(group)


@pytest.mark.parametrize("asynchronous", [False, True])
def test_collectives(group, rank, size, asynchronous):
    def do(collective, *arguments):
        if work := collective(*arguments, group=group, async_op=asynchronous):
            work.wait()

    ranks, tensor = range(size), on_gpu(rank, 7, 1, 7)
    do(dist.all_reduce, tensor[::2])
    assert read(tensor) == [sum(ranks), 7, size, 7]
    tensor = on_gpu(rank)
    do(dist.broadcast, tensor, 1)
    assert read(tensor) == [1]
    parts = [on_gpu(-1) for _ in ranks]
    do(dist.all_gather, parts, on_gpu(rank))
    assert [*map(read, parts)] == [[r] for r in ranks]
    do(dist.reduce_scatter_tensor, tensor, on_gpu(*(r + size * rank for r in ranks)), dist.ReduceOp.AVG)
    assert read(tensor) == pytest.approx([rank + sum(ranks)])
    whole = on_gpu(*ranks)
    do(dist.all_to_all_single, whole, on_gpu(*(10 * rank + r for r in ranks)))
    assert read(whole) == [10 * r + rank for r in ranks]
    for factor in (2.0, on_gpu(2)):
        tensor = on_gpu(rank)
        do(dist.all_reduce, tensor, dist._make_nccl_premul_sum(factor))
        assert read(tensor) == [2 * sum(ranks)]


@pytest.mark.parametrize("through_future", [False, True])
def test_waiting_holds_back_the_stream_and_not_the_host(group, rank, size, gloo, through_future):
    tensor, seen, lent = on_gpu(1, 7, 2)[::2], on_gpu(0, 0), streams.buffers_lent()
    if rank != 0:
        dist.barrier(gloo)
    work = dist.all_reduce(tensor, group=group, async_op=True)
    assert streams.buffers_lent() >= lent + 2  # the tensor and its dense copy
    if rank == 0:
        cuda("StreamSynchronize", current_stream())
        assert not work.is_completed()
        with pytest.raises(dist.DistBackendError, match="timed out"):
            work.wait(datetime.timedelta(milliseconds=50))
    switch_to_a_new_stream()
    if through_future:  # as DDP does
        work.get_future().then(lambda future: seen.copy_(future.value()[0])).wait()
    else:
        work.wait()
        seen.copy_(tensor)
    if rank == 0:
        dist.barrier(gloo)
    assert read(seen) == [size, 2 * size]
    assert work.is_completed()


def test_sends_and_receives(group, rank, size):
    left, right, received = (rank - 1) % size, (rank + 1) % size, on_gpu(-1, -1, -1)
    calls = [dist.P2POp(dist.irecv, received[::2], left, group), dist.P2POp(dist.isend, on_gpu(rank, 5), right, group)]
    for work in dist.batch_isend_irecv(calls):
        work.wait()
    assert read(received) == [left, -1, 5]
    if rank == 0:
        dist.send(on_gpu(4, 5, 6), 1, group)
    elif rank == 1:
        dist.recv(received, 0, group)
        assert read(received) == [4, 5, 6]


def test_a_barrier_waits_for_the_gpu(group, size):
    work = dist.all_reduce(on_gpu(1), group=group, async_op=True)
    dist.barrier(group)
    assert work.is_completed()


def test_abort_ends_a_waiting_kernel(rank, gloo):
    group = new_group()
    work = dist.all_reduce(on_gpu(1), group=group, async_op=True) if rank != 0 else None
    dist.barrier(gloo)
    if rank == 0:
        group.abort()
    with pytest.raises(dist.DistBackendError, match=r"abort|interrupt"):
        work.wait(datetime.timedelta(seconds=100)) if work else dist.all_reduce(on_gpu(1), group=group)
    dist.destroy_process_group(group)


def test_a_group_without_gpus_refuses_their_tensors():
    with pytest.raises(ValueError, match="if every rank of the group has a GPU"):
        dist.all_reduce(on_gpu(1))
