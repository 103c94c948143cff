"""Where the wheel keeps what was compiled."""

from pathlib import Path

PACKAGE = Path(__file__).absolute().parent
LIBRARY = PACKAGE / "lib" / "libsennit.so.0"
COMMAND = PACKAGE / "bin" / "sennit"
INCLUDE = PACKAGE / "include"
BACKEND_SOURCES = PACKAGE / "torch_backend"


def nccl_library() -> Path:
    """Sennit's stand-in for libnccl.so.2, for LD_PRELOAD."""
    path = PACKAGE / "lib" / "sennit" / "libnccl.so.2"
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing. Install Sennit again where nvcc is on PATH.")
    return path
