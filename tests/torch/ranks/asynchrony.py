"""Gloo's barrier fixes who goes first, so nothing here depends on timing."""

import datetime
import os
import threading
import time
from types import SimpleNamespace

import pytest
import torch
import torch.distributed as dist

import sennit.torch

BRIEF = datetime.timedelta(milliseconds=50)
LARGE = 3_000_000  # more than a link holds


def test_a_call_returns_before_its_peers_arrive_and_ends_without_a_wait(rank, size, gloo):
    tensor, done = torch.ones(4), threading.Event()
    if rank != 0:
        dist.barrier(gloo)
    work = dist.all_reduce(tensor, async_op=True)
    doubled = work.get_future().then(lambda future: future.value()[0] * 2)
    doubled.add_done_callback(lambda _: done.set())
    if rank == 0:
        assert not work.is_completed() and not done.is_set()
        with pytest.raises(RuntimeError, match="timed out"):
            work.wait(BRIEF)
        dist.barrier(gloo)
    assert done.wait(100)
    assert doubled.value().tolist() == [2 * size] * 4


def test_synchronous_and_asynchronous_calls_keep_their_order(rank, size):
    tensors = [torch.full((1 + i,), i + rank) for i in range(300)]
    for i, tensor in enumerate(tensors):
        work = dist.all_reduce(tensor, async_op=(i + rank) % 4 != 0)
        if work and (i + rank) % 7 == 0:
            work.wait()
    dist.barrier()
    assert all(tensor.eq(i * size + sum(range(size))).all() for i, tensor in enumerate(tensors))


def test_a_callback_may_wait_for_a_call_of_its_own(rank, size, gloo):
    def again(future):
        return dist.all_reduce(future.value()[0], async_op=True).get_future().wait()[0]

    if rank != 0:
        dist.barrier(gloo)
    result = dist.all_reduce(torch.ones(1), async_op=True).get_future().then(again)
    if rank == 0:
        dist.barrier(gloo)
    assert result.wait().item() == size * size


def test_a_callbacks_call_follows_those_issued_before_it(rank, size, gloo):
    first, second, third = torch.ones(1), torch.full((1,), 10.0), torch.full((1,), 100.0)
    if rank != 0:
        dist.barrier(gloo)
    work = dist.all_reduce(first, async_op=True)
    dist.all_reduce(second, async_op=True)
    if rank != 0:
        work.wait()  # so its callback runs at once, and rank 0's later
    ending = work.get_future().then(lambda _: dist.all_reduce(third))
    if rank == 0:
        dist.barrier(gloo)
    ending.wait()
    assert [first.item(), second.item(), third.item()] == [size, 10 * size, 100 * size]


def test_a_callback_may_wait_for_an_earlier_one_that_makes_a_call(rank, size, gloo):
    if rank != 0:
        dist.barrier(gloo)
    first, second = (dist.all_reduce(torch.ones(1), async_op=True) for _ in range(2))
    again = first.get_future().then(lambda _: dist.all_reduce(torch.ones(1)))
    if rank != 0:
        again.wait()
    both = second.get_future().then(lambda future: (again.wait(), future.value()[0].item())[1])
    if rank == 0:
        dist.barrier(gloo)
    assert both.wait() == size


def test_a_receive_does_not_wait_for_an_earlier_one_with_another_tag(rank):
    late, early = torch.zeros(1), torch.zeros(1)
    if rank == 0:
        dist.send(torch.tensor([2.0]), 1, tag=2)
        dist.recv(early, 1)
        dist.send(torch.tensor([1.0]), 1, tag=1)
    elif rank == 1:
        work = dist.irecv(late, 0, tag=1)
        dist.recv(early, 0, tag=2)
        dist.send(early, 0)
        work.wait()
        assert (late.item(), early.item()) == (1, 2)


def test_an_id_that_a_dead_job_left_in_the_store_is_outlived(rank, size, gloo):
    store = dist.PrefixStore("restarted", dist.distributed_c10d._get_default_store())
    key = "sennit/torch:again/1"
    if rank == 0:
        store.set(key, sennit.unique_id())
    dist.barrier(gloo)
    if rank == 0:
        time.sleep(0.5)  # for rank 1 to take the stale id; either order must work
    group = SimpleNamespace(store=store, group_rank=rank, group_size=size, timeout=2000 * BRIEF, group_id="again")
    backend, tensor = sennit.torch._create(group, None), torch.ones(1)
    backend.allreduce([tensor]).wait()
    backend.shutdown()
    assert tensor.item() == size


def test_receives_wait_neither_for_sends_nor_for_collectives(rank, size):
    left, right = (rank - 1) % size, (rank + 1) % size
    received = torch.zeros(LARGE)
    receive = dist.irecv(received, left)
    dist.barrier()
    dist.send(torch.full((LARGE,), rank + 1.0), right)
    receive.wait()
    assert received.eq(left + 1).all()


def test_a_batch_of_sends_and_receives(rank, size):
    received = torch.zeros(4, size, dtype=torch.int64)
    calls = [dist.P2POp(dist.irecv, received[:, peer], peer) for peer in range(size)]
    calls += [dist.P2POp(dist.isend, torch.full((4,), 10 * rank + peer), peer) for peer in range(size)]
    for work in dist.batch_isend_irecv(calls):
        work.wait()
    assert received.tolist() == [[10 * peer + rank for peer in range(size)]] * 4


def test_messages_match_by_tag_and_then_in_order(rank):
    if rank == 0:
        for work in [dist.isend(torch.tensor([value]), 1, tag=tag) for value, tag in enumerate([5, 5, 6, 7])]:
            work.wait()
    elif rank == 1:
        tensor = torch.tensor([-1])
        with pytest.raises(dist.DistBackendError, match="sent 8 bytes with tag 7"):
            dist.recv(torch.zeros(9), 0, tag=7)
        for tag, value in [(6, 2), (5, 0), (5, 1)]:
            dist.recv(tensor, 0, tag=tag)
            assert tensor.item() == value


def test_a_timeout_names_the_missing_rank(rank, gloo):
    dist.barrier(gloo)
    group = dist.new_group([0, 1], timeout=datetime.timedelta(seconds=3))
    if rank == 0:
        receive = dist.irecv(torch.ones(1), 1, group)
        work = dist.all_reduce(torch.ones(1), group=group, async_op=True)
        with pytest.raises(dist.DistBackendError, match="rank 1"):
            work.wait()
        with pytest.raises(RuntimeError, match="rank 1"):
            work.get_future().wait()
        with pytest.raises(dist.DistBackendError):
            receive.wait()
    dist.barrier(gloo)
    dist.destroy_process_group(group)


def test_a_mismatch_fails_every_rank(rank):
    group = dist.new_group()
    with pytest.raises(dist.DistBackendError, match="same calls"):
        dist.all_reduce(torch.ones(4 + rank), group=group)
    dist.destroy_process_group(group)


def test_abort_ends_every_ranks_waiting_calls(rank, gloo):
    group = dist.new_group()
    works = [dist.irecv(torch.ones(1), 1 if rank == 0 else 0, group)]
    if rank != 0:
        works.append(dist.barrier(group, async_op=True))
    dist.barrier(gloo)
    if rank == 0:
        group.abort()
    for work in works:
        with pytest.raises(dist.DistBackendError, match=r"abort|interrupt"):
            work.wait()
    with pytest.raises(dist.DistBackendError):
        dist.barrier(group)
    dist.destroy_process_group(group)


def test_destroying_finishes_collectives_and_cancels_receives(rank, size):
    group, tensor = dist.new_group(), torch.ones(LARGE)
    receive = dist.irecv(torch.ones(1), (rank + 1) % size, group)
    dist.all_reduce(tensor, group=group, async_op=True)
    dist.destroy_process_group(group)
    assert tensor.eq(size).all()
    with pytest.raises(dist.DistBackendError):
        receive.wait()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_is_refused_and_does_no_harm():
    if (child := os.fork()) == 0:
        try:
            dist.barrier()
        except dist.DistBackendError as error:
            os._exit(0 if "fork" in str(error) else 2)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    dist.barrier()
