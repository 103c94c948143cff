"""Whole jobs, on the installed wheel."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "SENNIT_INTERFACES": "lo", "OMP_NUM_THREADS": "1"}


def start(*arguments, **variables):
    return subprocess.Popen(
        ["timeout", "-k", "40", "400", sys.executable, *map(str, arguments)],
        env=os.environ | LOOPBACK | {name: str(value) for name, value in variables.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process, status=0):
    output = process.communicate()[0]
    assert process.returncode == status, output
    return output


def on_ranks(ranks, *files, **variables):
    torchrun = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", f"--nproc-per-node={ranks}"]
    output = finish(start(*torchrun, "-m", "pytest", "-xq", *(HERE / "ranks" / file for file in files), **variables))
    assert len(re.findall(r"\d+ passed", output)) == ranks, output
    return output


def test_collectives_and_asynchrony():
    on_ranks(3, "collectives.py", "asynchrony.py")


@pytest.mark.skipif("SIMULATED_STREAMS" not in os.environ, reason="it needs nvcc, and the PyTorch of ./dev test")
def test_cuda_tensors_on_the_simulator():
    on_ranks(2, "on_simulator.py", SENNIT_CUDA_MEMORY=2)


def test_training(tmp_path):
    on_ranks(2, "training.py", CHECKPOINTS=tmp_path)


def test_the_gpu_checks_ddp_step():
    assert "2 ranks on CPU tensors" in finish(start(HERE.parents[1] / "tools/gpu_check/ddp.py", "sennit", "cpu"))


def test_torchrun_starts_a_program_without_pytorch_on_two_nodes():
    """The agents' store has MASTER_PORT, and the nodes differ in their host ids, so their ranks meet by TCP."""
    with socket.create_server(("127.0.0.1", 0)) as vacant:
        port = vacant.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=2", "--no-python"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    script = """
import array, os, sennit
with sennit.Communicator.from_env(timeout=100) as comm:
    ranks = array.array("i", [-1] * comm.size)
    comm.all_gather(array.array("i", [int(os.environ["RANK"])]), ranks)
    print(ranks.tolist())
"""
    nodes = [
        start(*torchrun, f"--node-rank={node}", sys.executable, "-c", script, SENNIT_HOST_ID=node) for node in (0, 1)
    ]
    assert [finish(node).count("[0, 1, 2, 3]") for node in nodes] == [2, 2]


@pytest.fixture
def compiler(tmp_path):
    """It counts its runs, and gives what the real one has made."""
    backend = finish(start("-m", "sennit.torch")).splitlines()[-1]
    script = tmp_path / "c++"
    script.write_text(
        f'#!/bin/sh\necho run >>"{tmp_path}/runs"\nsleep 1\nwhile [ "$1" != -o ]; do shift; done\ncp "{backend}" "$2"\n'
    )
    script.chmod(0o755)
    return script


def test_ranks_compile_once_between_them_and_a_dead_one_is_named(tmp_path, compiler):
    script = HERE / "ranks" / "ending.py"
    ranks = [start(script, tmp_path / "store", rank, CXX=compiler, TORCH_EXTENSIONS_DIR=tmp_path) for rank in (0, 1)]
    assert "sum 2.0" in finish(ranks[1], status=9)
    assert re.search(r"sum 2.0\n.*rank 1 ", finish(ranks[0]), re.DOTALL)
    assert (tmp_path / "runs").read_text() == "run\n"


def test_the_world_can_be_aborted_and_made_again():
    script = """
import torch, torch.distributed as dist
for turn in range(2):
    dist.init_process_group("sennit", store=dist.HashStore(), rank=0, world_size=1)
    dist.all_reduce(torch.ones(1))
    dist.distributed_c10d._abort_process_group()
    print("initialised:", dist.is_initialized())
"""
    assert finish(start("-c", script)).count("initialised: False") == 2


def test_without_a_compiler_torch_still_imports_and_the_backend_says_why(tmp_path):
    script = """
import torch.distributed as dist
assert "libsennit" not in open("/proc/self/maps").read()
print("imported")
dist.init_process_group("sennit", store=dist.HashStore(), rank=0, world_size=1)
"""
    output = finish(start("-c", script, CXX=tmp_path / "absent", TORCH_EXTENSIONS_DIR=tmp_path), status=1)
    assert "imported\n" in output
    assert "set CXX to a compiler" in output
