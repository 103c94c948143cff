"""Each rank can compute every rank's input, so PyTorch's own arithmetic gives what to expect."""

import functools

import pytest
import torch
import torch.distributed as dist
from torch.distributed import ReduceOp

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

FOLDS = {
    "SUM": torch.add,
    "PRODUCT": torch.mul,
    "MIN": torch.minimum,
    "MAX": torch.maximum,
    "BAND": torch.bitwise_and,
    "BOR": torch.bitwise_or,
    "BXOR": torch.bitwise_xor,
}
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
INTEGERS = [torch.bool, torch.int8, torch.uint8, torch.int16, torch.int32, torch.int64]


def data(seed, rows=6, dtype=torch.float32):
    values = torch.randint(0, 4, (rows, 5), generator=torch.Generator().manual_seed(seed))
    return torch.complex(values.float(), 1.0 - values) if dtype.is_complex else values.to(dtype)


def strided(tensor):
    return torch.zeros(tensor.shape[1], 2 * tensor.shape[0], dtype=tensor.dtype).t()[::2].copy_(tensor)


def same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


class Style:
    """How a test lays out its tensors and makes its calls."""

    def __init__(self, lay_out, dtype, asynchronous):
        self.lay_out, self.dtype, self.asynchronous = lay_out, dtype, asynchronous

    def data(self, seed, rows=6):
        return self.lay_out(data(seed, rows, self.dtype))

    def blank(self, rows=6):
        return self.data(999, rows)

    def total(self, seeds, rows=6):
        return functools.reduce(torch.add, [self.data(seed, rows) for seed in seeds])

    def __call__(self, collective, *arguments, **options):
        work = collective(*arguments, **options, async_op=self.asynchronous)
        if self.asynchronous:
            assert work.wait() and work.is_completed()


STYLES = {
    "plain": Style(torch.clone, torch.float32, False),
    "asynchronous": Style(torch.clone, torch.int64, True),
    "strided": Style(strided, torch.bfloat16, False),
    "strided bool": Style(strided, torch.bool, True),
    "complex": Style(torch.clone, torch.complex64, False),
}


@pytest.fixture(params=STYLES)
def do(request):
    return STYLES[request.param]


def test_every_operation_and_type(rank, size):
    for name, fold in FOLDS.items():
        for dtype in INTEGERS if name.startswith("B") else INTEGERS + FLOATS:
            tensor = data(rank, dtype=dtype)
            dist.all_reduce(tensor, getattr(ReduceOp, name))
            expected = functools.reduce(fold, [data(r, dtype=dtype) for r in range(size)])
            same(tensor.view(torch.uint8), expected.view(torch.uint8))


def test_average_and_premultiplied_sum(rank, size):
    total = sum(data(r) for r in range(size))
    for op, expected in [
        (ReduceOp.AVG, total / size),
        (dist._make_nccl_premul_sum(0.25), total / 4),
        (dist._make_nccl_premul_sum(torch.tensor([2.0])), total * 2),
    ]:
        tensor = data(rank)
        dist.all_reduce(tensor, op)
        same(tensor, expected)


@pytest.mark.parametrize("rows", [0, 1, 100_003])
def test_all_reduce(do, rank, size, rows):
    tensor = do.data(rank, rows)
    do(dist.all_reduce, tensor)
    same(tensor, do.total(range(size), rows))


def test_a_view_leaves_its_gaps_alone_and_autograd_unaware(rank, size):
    parameter = torch.nn.Parameter(torch.ones(8))
    dist.all_reduce(parameter[::2])
    with torch.inference_mode():
        frozen = torch.ones(8)
        dist.all_reduce(frozen[::2], async_op=True).get_future().wait()
    for tensor in (parameter, frozen):
        assert tensor.tolist() == [size, 1] * 4


def test_sparse_sum_matches_gloo(rank, gloo):
    ours, theirs = (data(rank).mul(rank).to_sparse(1) for _ in range(2))
    dist.all_reduce(ours)
    dist.all_reduce(theirs, group=gloo)
    same(ours, theirs)


def test_reduce_and_broadcast(do, rank, size):
    tensor = do.data(rank)
    do(dist.reduce, tensor, 1)
    same(tensor, do.total(range(size)) if rank == 1 else do.data(rank))
    do(dist.broadcast, tensor, 1)
    same(tensor, do.total(range(size)))


def test_all_gather(do, rank, size):
    whole = do.blank(6 * size)
    do(dist.all_gather_into_tensor, whole, do.data(rank))
    same(whole, torch.cat([do.data(r) for r in range(size)]))
    for rows in ([6] * size, range(size)):
        parts = [do.blank(n) for n in rows]
        do(dist.all_gather, parts, do.data(rank, rows[rank]))
        same(parts, [do.data(r, rows[r]) for r in range(size)])


def test_reduce_scatter(do, rank, size):
    if do.dtype.is_complex:
        pytest.skip("PyTorch refuses these itself")
    part = do.blank()
    do(dist.reduce_scatter_tensor, part, do.data(rank, 6 * size))
    same(part, do.total(range(size), 6 * size).chunk(size)[rank])
    for rows in ([6] * size, range(size)):
        part = do.blank(rows[rank])
        do(dist.reduce_scatter, part, [do.data(10 * rank + r, rows[r]) for r in range(size)])
        same(part, do.total([10 * r + rank for r in range(size)], rows[rank]))


def test_gather_and_scatter(do, rank, size):
    parts = [do.blank() for _ in range(size)] if rank == 1 else None
    do(dist.gather, do.data(rank), parts, 1)
    if rank == 1:
        same(parts, [do.data(r) for r in range(size)])
        parts.reverse()
    part = do.blank()
    do(dist.scatter, part, parts, 1)
    same(part, do.data(size - 1 - rank))


@pytest.mark.skipif(not hasattr(dist, "gather_single"), reason="this PyTorch does not have it")
def test_gather_into_one_tensor(rank, size):
    whole = torch.zeros(6 * size, 5) if rank == 0 else None
    dist.gather_single(data(rank), whole, 0)
    if rank == 0:
        same(whole, torch.cat([data(r) for r in range(size)]))


def test_all_to_all(do, rank, size):
    whole = do.blank(2 * size)
    do(dist.all_to_all_single, whole, do.data(rank, 2 * size))
    same(whole, torch.cat([do.data(r, 2 * size).chunk(size)[rank] for r in range(size)]))

    sent = [do.data(10 * rank + r, 2 * rank + r) for r in range(size)]
    expected = [do.data(10 * r + rank, 2 * r + rank) for r in range(size)]
    parts = [do.blank(len(part)) for part in expected]
    do(dist.all_to_all, parts, sent)
    same(parts, expected)
    whole = do.blank(sum(map(len, expected)))
    do(dist.all_to_all_single, whole, do.lay_out(torch.cat(sent)), [*map(len, expected)], [*map(len, sent)])
    same(whole, torch.cat(expected))


def test_coalescing(rank, size):
    tensors = [data(rank), strided(data(rank, 3))]
    with dist._coalescing_manager(device=torch.device("cpu"), async_ops=True) as manager:
        for tensor in tensors:
            dist.all_reduce(tensor)
    manager.wait()
    same(tensors, [sum(data(r, rows) for r in range(size)) for rows in (6, 3)])

    wholes = [torch.zeros(rows * size, 5) for rows in (6, 3)]
    with dist._coalescing_manager():
        for whole, rows in zip(wholes, (6, 3), strict=True):
            dist.all_gather_into_tensor(whole, data(rank, rows))
    same(wholes, [torch.cat([data(r, rows) for r in range(size)]) for rows in (6, 3)])

    with dist._coalescing_manager():
        for tensor, whole in zip(tensors, wholes, strict=True):
            dist.reduce_scatter_tensor(tensor, whole)
    same(tensors, [size * data(rank, rows) for rows in (6, 3)])

    lists = [[torch.zeros(rows, 5) for rows in (6, 3)] for _ in range(size)]
    dist.all_gather_coalesced(lists, [data(rank, rows) for rows in (6, 3)])
    same(lists, [[data(r, rows) for rows in (6, 3)] for r in range(size)])


def test_objects(rank, size):
    gathered = [None] * size
    dist.all_gather_object(gathered, "x" * rank)
    assert gathered == ["x" * r for r in range(size)]


def test_subgroups(rank, size):
    members = [0, size - 1]
    group = dist.new_group(members)
    if rank in members:
        assert dist.get_backend(group) == "sennit"
        tensor = data(rank)
        dist.all_reduce(tensor, group=group)
        same(tensor, data(0) + data(size - 1))
        dist.destroy_process_group(group)


def test_bad_arguments_are_explained_and_leave_the_group_usable(size):
    ones = torch.ones(4)
    for text, call in {
        "It needs 4 for each of": lambda: dist.all_gather_into_tensor(torch.ones(5), ones),
        "one dtype": lambda: dist.all_gather_into_tensor(torch.ones(4 * size).double(), ones),
        "It needs one for each of": lambda: dist.all_gather([ones], ones),
        "no bitwise operations": lambda: dist.all_reduce(ones, ReduceOp.BOR),
        "cannot be averaged": lambda: dist.all_reduce(ones.bool(), ReduceOp.AVG),
        "cannot be split": lambda: dist.group.WORLD.alltoall_base(ones, ones, [5, -1, 0], [5, -1, 0]),
        "has no rank 7": lambda: dist.group.WORLD.broadcast(ones, 7),
        "Name the source": lambda: dist.recv(ones),
    }.items():
        with pytest.raises((ValueError, TypeError, RuntimeError), match=text):
            call()
    dist.all_reduce(ones)
    assert ones.tolist() == [size] * 4
