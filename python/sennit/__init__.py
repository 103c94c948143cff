"""Collective communication for NumPy arrays, other buffers and DLPack tensors."""

from ._buffer import Buffer
from ._communicator import Communicator, Op
from ._handle import group, unique_id
from ._native import Error, Status, version
from ._paths import nccl_library

__all__ = ["Buffer", "Communicator", "Error", "Op", "Status", "group", "nccl_library", "unique_id", "version"]
