"""The "sennit" backend of torch.distributed. PyTorch finds it by itself; `python -m sennit.torch` builds it ahead."""

# PyTorch loads this module while it is itself being imported, so it must not import torch at the top.
import atexit
import contextlib
import functools
import sys
from typing import Any

__all__ = ["register"]


def register() -> None:
    """Makes the backend known. Needed only before PyTorch 2.14, with TORCH_DEVICE_BACKEND_AUTOLOAD=0."""
    import torch.distributed as dist

    if "SENNIT" not in dist.Backend._plugins:
        dist.Backend.register_backend("sennit", _create, extended_api=True, devices=["cpu", "cuda"])


def _autoload() -> None:
    # An exception here would fail `import torch`, also for programs that never use Sennit.
    with contextlib.suppress(Exception):
        register()


@functools.cache
def _operators() -> Any:
    import torch

    from ._native import library
    from ._torch_build import build

    library()  # the backend then finds it by its name
    torch.ops.load_library(str(build()))
    atexit.register(torch.ops.sennit.end_all)
    return torch.ops.sennit


def _create(group: Any, _options: object) -> Any:
    import torch
    import torch.distributed as dist

    # With a bound device, DeviceMesh would ask for split_group, and this backend does not split.
    if (owner := getattr(group, "process_group", None)) is not None:
        owner.bound_device_id = None
    carrier = dist.ProcessGroup(group.store, group.group_rank, group.group_size)
    timeout_ms = round(group.timeout.total_seconds() * 1000)
    has_gpu = torch.version.cuda is not None and torch.cuda.device_count() > 0  # which does not initialise CUDA
    name = f"torch:{group.group_id}"
    _operators().create(carrier.boxed(), group.group_rank, group.group_size, name, timeout_ms, has_gpu)
    return carrier._get_backend(torch.device("cpu"))


def _main() -> None:
    from ._torch_build import build

    try:
        _operators()
    except (ImportError, OSError, RuntimeError) as error:
        sys.exit(str(error))
    print(build())


if __name__ == "__main__":
    _main()
