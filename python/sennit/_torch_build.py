"""Compiles the backend against the installed PyTorch, whose C++ ABI changes with each release, and caches it."""

import errno
import fcntl
import hashlib
import os
import platform
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import torch

from ._paths import BACKEND_SOURCES, INCLUDE, LIBRARY

OLDEST_TORCH = (2, 11)


def build() -> Path:
    """The backend's file. Of many processes that ask at once, one compiles it and the others wait."""
    if tuple(map(int, torch.__version__.split(".")[:2])) < OLDEST_TORCH:
        raise RuntimeError(f"sennit: PyTorch {torch.__version__} is too old. Install 2.11 or later.")
    target = _cache() / f"sennit-torch-{torch.__version__}-{_fingerprint()}.so"
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        lock = target.with_suffix(".lock").open("a")
    except OSError as error:
        raise RuntimeError(
            f"sennit: the PyTorch backend cannot be kept in {target.parent}: {error}. "
            "Set TORCH_EXTENSIONS_DIR to a folder that you can write."
        ) from None
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)  # which ends with its process, so a killed build blocks nobody
        except OSError as error:
            # On a file system without locks each process compiles, and the rename keeps that safe.
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise
        if not target.exists():
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                _compile(Path(scratch)).replace(target)
    return target


def _cache() -> Path:
    base = os.environ.get("TORCH_EXTENSIONS_DIR") or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(base).absolute() / "sennit"


def _flags() -> list[str]:
    abi = f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}"
    return ["-std=c++20", "-O1", "-DNDEBUG", "-fPIC", "-shared", "-fvisibility-inlines-hidden", "-pthread", abi]


def _fingerprint() -> str:
    # Machines that share a home folder may differ in processor and C library, and builds of one release in ABI.
    facts = (_flags(), platform.machine(), platform.libc_ver(), torch.version.git_version, torch.version.cuda)
    digest = hashlib.sha256(repr(facts).encode())
    digest.update(str((Path(torch.__file__).parent / "lib" / "libtorch_cpu.so").stat().st_size).encode())
    for source in (*sorted(BACKEND_SOURCES.iterdir()), INCLUDE / "sennit" / "sennit.h"):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


def _compile(scratch: Path) -> Path:
    from torch.utils import cpp_extension

    print(f"sennit: compiling the backend for PyTorch {torch.__version__}, once", file=sys.stderr, flush=True)
    # As one file, since nearly all the time goes into PyTorch's headers.
    unit, output = scratch / "all.cc", scratch / "backend.so"
    unit.write_text("".join(f'#include "{source.name}"\n' for source in sorted(BACKEND_SOURCES.glob("*.cc"))))
    command = [
        *shlex.split(os.environ.get("CXX") or "c++"),
        *_flags(),
        f"-iquote{BACKEND_SOURCES}",
        f"-I{INCLUDE}",
        *(f"-isystem{folder}" for folder in cpp_extension.include_paths()),
        *(str(unit), "-o", str(output), str(LIBRARY)),
        *(f"-L{Path(torch.__file__).parent / 'lib'}", "-lc10", "-ltorch_cpu"),
    ]
    try:
        run = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    except OSError as error:
        problem = str(error)
    else:
        if run.returncode == 0:
            return output
        problem = f"{shlex.join(command)}\n{run.stderr[-4000:]}"
    raise RuntimeError(
        f"sennit: the backend could not be compiled for PyTorch {torch.__version__}. "
        f"Install g++ 11 or later, or set CXX to a compiler for C++20.\n{problem}"
    )
