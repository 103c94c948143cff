"""Races the backend against Gloo on CPU tensors, under torchrun. The two take turns, and the first to go alternates."""

import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist

ROUNDS = 11
SIZES = [4, 256, 4 << 10, 16 << 10, 64 << 10, 256 << 10, 1 << 20, 4 << 20, 16 << 20, 64 << 20]


def race(contenders: list[Callable[[], object]], calls: int) -> list[float]:
    """The median over the rounds of the slowest rank's seconds a call."""
    seconds = torch.zeros(len(contenders), ROUNDS + 1, dtype=torch.float64)
    for turn in range(ROUNDS + 1):
        for index, call in list(enumerate(contenders))[:: -1 if turn % 2 else 1]:
            call()
            dist.barrier()
            start = time.perf_counter()
            for _ in range(calls):
                call()
            seconds[index, turn] = (time.perf_counter() - start) / calls
    dist.all_reduce(seconds, dist.ReduceOp.MAX)
    return [statistics.median(rounds[1:]) for rounds in seconds.tolist()]


def all_reduce(group: Any, size: int) -> Callable[[], object]:
    ranks = dist.get_world_size()
    tensor = torch.full((size // 4,), dist.get_rank() + 1.0)
    dist.all_reduce(tensor, group=group)
    if not tensor.eq(ranks * (ranks + 1) / 2).all():
        sys.exit(f"{dist.get_backend(group)} gave a wrong sum of {size} bytes")
    tensor.zero_()  # which stays finite
    return lambda: dist.all_reduce(tensor, group=group)


def transformer() -> Any:
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, dropout=0, batch_first=True)
    return torch.nn.TransformerEncoder(layer, 4, enable_nested_tensor=False)


def step(model: Any) -> Callable[[], object]:
    optimizer, batch = torch.optim.SGD(model.parameters(), lr=1e-3), torch.randn(2, 16, 256)

    def run() -> None:
        optimizer.zero_grad()
        model(batch).square().mean().backward()
        optimizer.step()

    return run


def say(text: str) -> None:
    if dist.get_rank() == 0:
        print(text, flush=True)


def main() -> None:
    dist.init_process_group("sennit")
    groups = [dist.new_group(backend="gloo"), dist.new_group(backend="sennit")]
    say(f"PyTorch {torch.__version__}, {dist.get_world_size()} ranks, float32 sums\n")
    say("| Bytes | Gloo, us | Sennit, us | Ratio | Goal |\n|--:|--:|--:|--:|---|")
    for size in SIZES:
        gloo, ours = race([all_reduce(group, size) for group in groups], max(1, min(50, (16 << 20) // size)))
        goal = 10 if size <= 64 << 10 else 3
        verdict = "met" if gloo / ours >= goal else "MISSED"
        say(f"| {size:,} | {gloo * 1e6:,.1f} | {ours * 1e6:,.1f} | {gloo / ours:.1f} | {goal}: {verdict} |")

    models = [torch.nn.parallel.DistributedDataParallel(transformer(), process_group=group) for group in groups]
    gloo, ours, alone = (1e3 * seconds for seconds in race([*map(step, models), step(transformer())], 3))
    count = sum(parameter.numel() for parameter in models[0].parameters())
    say(f"\nA DDP step of {count:,} parameters: Gloo {gloo:.1f} ms, Sennit {ours:.1f} ms, without DDP {alone:.1f} ms.")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
