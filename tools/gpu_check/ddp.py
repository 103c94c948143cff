"""ddp.py sennit|nccl cuda|cpu: trains with DDP through that backend, and compares with training in one process.

The exit status is 77 if this PyTorch cannot make the attempt. The last line of output says why, or what ran.
"""

import ctypes
import datetime
import os
import re
import sys
import tempfile
from typing import Any

import torch
import torch.distributed as dist

import sennit.torch

CANNOT = 77
STEPS, ROWS, WIDTH = 10, 16, 256


def train(model: Any, batches: Any) -> Any:
    """Gives all the weights. In float64, so that a tight tolerance holds on every device."""
    optimizer = torch.optim.SGD(model.parameters(), lr=1.0)
    for batch in batches:
        optimizer.zero_grad()
        (model(batch) - batch).square().mean().backward()
        optimizer.step()
    return torch.nn.utils.parameters_to_vector(model.parameters()).cpu()


def network(seed: int) -> Any:
    torch.manual_seed(seed)
    layers = [torch.nn.Linear(WIDTH, WIDTH), torch.nn.Tanh(), torch.nn.Linear(WIDTH, WIDTH)]
    return torch.nn.Sequential(*layers).double()


def run_rank(rank: int, size: int, backend: str, kind: str, store: str) -> None:
    torch.set_num_threads(1)
    device = torch.device(kind, rank % torch.cuda.device_count()) if kind == "cuda" else torch.device(kind)
    if kind == "cuda":
        torch.cuda.set_device(device)
    sennit.torch.register()
    timeout = datetime.timedelta(seconds=60)
    dist.init_process_group(backend, store=dist.FileStore(store, size), rank=rank, world_size=size, timeout=timeout)

    # Ranks start from different weights, so that DDP's broadcast matters. Small buckets make several calls a step.
    model = torch.nn.parallel.DistributedDataParallel(network(rank).to(device), bucket_cap_mb=0.1)
    alone = network(0)
    batches = torch.randn(STEPS, size, ROWS, WIDTH, dtype=torch.float64)
    weights = train(model, batches[:, rank].to(device))
    torch.testing.assert_close(weights, train(alone, batches), rtol=0, atol=1e-9)
    require_that_sennit_served()
    dist.destroy_process_group()


def obstacle(backend: str, kind: str) -> str | None:
    if not dist.is_available():
        return "has no torch.distributed"
    if backend == "nccl" and not dist.is_nccl_available():
        return "was built without NCCL"
    if kind == "cuda" and not torch.cuda.is_available():
        return "sees no GPU"
    return None


def require_that_sennit_served() -> None:
    """A PyTorch that has NCCL linked in ignores the preloaded library, and would pass without it."""
    text, length = ctypes.create_string_buffer(1 << 16), ctypes.c_size_t()
    ctypes.CDLL("libsennit.so.0").sennit_metrics_text(text, ctypes.c_size_t(len(text)), ctypes.byref(length))
    if sum(map(int, re.findall(rb"^sennit_calls_total\S* (\d+)", text.value, re.MULTILINE))) < STEPS:
        sys.exit("The calls did not reach Sennit. Use a PyTorch that links libnccl.so.2, as those on PyPI do.")


def main() -> None:
    backend, kind = sys.argv[1:]
    if why := obstacle(backend, kind):
        print(f"PyTorch {torch.__version__} {why}")
        sys.exit(CANNOT)
    gpus = min(torch.cuda.device_count(), 8) if kind == "cuda" else 0
    size = max(2, gpus)
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(run_rank, (size, backend, kind, os.path.join(folder, "store")), size)
    print(f"PyTorch {torch.__version__}, {size} ranks on {f'{gpus} GPU(s)' if gpus else 'CPU tensors'}")


if __name__ == "__main__":
    main()
