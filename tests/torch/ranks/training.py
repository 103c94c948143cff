"""A small transformer is trained through Sennit and through Gloo, and the losses must agree."""

import os
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
import torch.distributed.checkpoint as dcp
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import Replicate
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn import functional

WORDS, WIDTH, HEAD, LENGTH = 32, 32, 8, 12


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.mix = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x):
        normed = self.first_norm(x)
        heads = [part(normed).unflatten(-1, (-1, HEAD)).transpose(1, 2) for part in (self.query, self.key, self.value)]
        x = x + self.mix(functional.scaled_dot_product_attention(*heads, is_causal=True).transpose(1, 2).flatten(2))
        return x + self.down(functional.gelu(self.up(self.second_norm(x))))


def transformer(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Embedding(WORDS, WIDTH), Block(), Block(), nn.Linear(WIDTH, WORDS))


def mesh_of(group):
    if group is None:
        return init_device_mesh("cpu", (dist.get_world_size(),))
    # DTensor's caches would take an unnamed mesh of the same ranks for the other one.
    return DeviceMesh.from_group(group, "cpu", mesh_dim_names=("gloo",))


def with_ddp(group, seed=0):
    # Ranks start from different weights, so that DDP's broadcast matters. Small buckets make several calls a step.
    return nn.parallel.DistributedDataParallel(
        transformer(seed + dist.get_rank()), process_group=group, bucket_cap_mb=0.01
    )


def with_fsdp(group, seed=0):
    model, mesh = transformer(seed), mesh_of(group)
    for module in (model[1], model[2], model):
        fully_shard(module, mesh=mesh)
    return model


def with_tensor_parallelism(group, seed=0):
    plan = {f"{block}.{name}": ColwiseParallel() for block in "12" for name in ("query", "key", "value", "up")}
    plan |= {f"{block}.{name}": RowwiseParallel() for block in "12" for name in ("mix", "down")}
    plan["3"] = ColwiseParallel(output_layouts=Replicate())
    return parallelize_module(transformer(seed), mesh_of(group), plan)


def adam(model):
    return torch.optim.Adam(model.parameters(), lr=0.01, foreach=False)


def train(model, optimizer, steps, shard):
    """The text counts in threes."""
    losses = []
    for step in steps:
        starts = torch.randint(WORDS, (8, 1), generator=torch.Generator().manual_seed(100 * step + shard))
        text = (starts + 3 * torch.arange(LENGTH + 1)) % WORDS
        loss = functional.cross_entropy(model(text[:, :-1]).flatten(0, 1), text[:, 1:].flatten())
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
    return losses


def calls_served():
    return dist.group.WORLD._get_sequence_number_for_group()


@pytest.mark.parametrize("spread", [with_ddp, with_fsdp, with_tensor_parallelism])
def test_losses_match_gloos(spread, rank, gloo):
    shard = 0 if spread is with_tensor_parallelism else rank
    ours, theirs = spread(None), spread(gloo)
    before = calls_served()
    expected = train(theirs, adam(theirs), range(8), shard)
    assert calls_served() == before
    assert train(ours, adam(ours), range(8), shard) == pytest.approx(expected, rel=1e-6)
    assert calls_served() >= before + 8
    assert expected[-1] < expected[0] / 2


@pytest.mark.parametrize("asynchronous", [False, True])
def test_a_run_resumed_from_a_checkpoint_matches_gloos_unbroken_one(asynchronous, rank, gloo):
    folder = Path(os.environ["CHECKPOINTS"], str(asynchronous))
    theirs = with_fsdp(gloo)
    expected = train(theirs, adam(theirs), range(6), rank)

    def state_of(model, optimizer):
        return dict(zip(("model", "optimizer"), get_state_dict(model, optimizer), strict=True))

    first = with_fsdp(None)
    optimizer = adam(first)
    losses = train(first, optimizer, range(3), rank)
    if asynchronous:
        dcp.async_save(state_of(first, optimizer), checkpoint_id=folder).result()
    else:
        dcp.save(state_of(first, optimizer), checkpoint_id=folder)

    second = with_fsdp(None, seed=1)
    optimizer = adam(second)
    state = state_of(second, optimizer)
    dcp.load(state, checkpoint_id=folder)
    set_state_dict(second, optimizer, model_state_dict=state["model"], optim_state_dict=state["optimizer"])
    assert losses + train(second, optimizer, range(3, 6), rank) == pytest.approx(expected, rel=1e-6)
