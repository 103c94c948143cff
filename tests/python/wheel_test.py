"""What the installed wheel carries."""

import os
import re
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import sennit

PACKAGE = Path(sennit.__file__).parent
ROOT = Path(__file__).parents[2]
needs_cuda = pytest.mark.skipif("GPU_SIMULATOR" not in os.environ, reason="this build has no CUDA")


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout


def test_the_package_and_its_library_have_one_version():
    assert version("sennit") == sennit.version()
    assert (PACKAGE / "py.typed").exists()


def test_the_command_runs_the_manuals_example_without_pytorch():
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)[1]
    script = f"import sys; sys.modules['torch'] = None\n{example}"
    output = output_of(PACKAGE.parent / "bin/sennit", "run", "-n", "3", "--", sys.executable, "-c", script)
    assert output.count("[3. 3. 3. 3.]") == 3


def test_everything_in_it_finds_its_own_library():
    for file in (PACKAGE / "bin/sennit", *PACKAGE.glob("lib/sennit/*")):
        for found in re.findall(r"libsennit\S* => (\S+)", output_of("ldd", file)):
            assert Path(found).resolve().is_relative_to(PACKAGE.resolve())


@pytest.mark.skipif("BUILT_NCCL" not in os.environ, reason="this build has no NCCL library")
def test_it_carries_the_nccl_library():
    script = "import ctypes, sennit; print(ctypes.CDLL(sennit.nccl_library()).ncclGetVersion((ctypes.c_int * 1)()))"
    assert output_of(sys.executable, "-c", script) == "0\n"


@needs_cuda
def test_dlpack_arrays_on_the_simulator():
    script = Path(__file__).with_name("gpu_arrays.py")
    assert output_of(sys.executable, script, os.environ["GPU_SIMULATOR"]) == "[11.0, 22.0]\n" * 2
