"""Installs, builds and launches the contenders."""

import os
import platform
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

SOURCES = Path(__file__).resolve().parent
# Each is an environment of conda-forge's, and its packages.
CONDA_PACKAGES = {"openmpi5": ["openmpi=5", "ucc"], "mpich5": ["mpich=5"], "intelmpi": ["impi_rt"], "nccl": ["nccl"]}
PEERS = {
    "openmpi4": "Open MPI 4",
    "openmpi5": "Open MPI 5",
    "ucc": "UCC",
    "mpich5": "MPICH 5",
    "intelmpi": "Intel MPI",
    "gloo": "Gloo",
}
# Sennit under the MPI program, through the C API, and on registered windows; and the limit of two cores.
OWN = ("sennit", "native", "windows", "bare")


class Failure(Exception):
    """Ends the comparison with a message."""


@dataclass
class Launch:
    command: list[str]
    variables: dict[str, str] = field(default_factory=dict)

    def environment(self) -> dict[str, str]:
        return os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"} | self.variables


def available_peers() -> list[str]:
    return [name for name in PEERS if name != "intelmpi" or platform.machine() == "x86_64"]


def under_open_mpi(ranks: int, *command: str | Path) -> Launch:
    return Launch(["mpirun.openmpi", "--oversubscribe", "-n", str(ranks), *map(str, command)])


class Workshop:
    def __init__(self, build: Path, toolkits: Path) -> None:
        self.programs = build.resolve() / "compare"
        self.library = build.resolve() / "lib/libsennit_mpi.so"
        self.toolkits = toolkits.resolve()

    def launch(self, name: str, ranks: int) -> Launch:
        """The contender's name and the driver's folder are still to be appended."""
        if name == "sennit":
            return under_open_mpi(ranks, "-x", f"LD_PRELOAD={self.library}", self.programs / "with_mpi")
        if name == "gloo":  # each rank has a second thread, which needs a core too
            return under_open_mpi(ranks, "--bind-to", "none", self.programs / "with_gloo")
        built = {"openmpi4": "with_mpi", "bare": "bare_loop"}
        if name in built or name in OWN:
            return under_open_mpi(ranks, self.programs / built.get(name, "with_sennit"))

        mpi = "openmpi5" if name == "ucc" else name
        prefix = self._install(mpi)
        open_mpi = ["--oversubscribe", "--mca", "btl", "^tcp"]  # which only warns about interfaces
        flags = {
            "openmpi5": open_mpi,
            "ucc": [*open_mpi, "--mca", "coll_ucc_enable", "1", "--mca", "coll_ucc_priority", "100"],
            "mpich5": ["-bind-to", "core"],
            "intelmpi": [],
        }[name]
        variables = {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}
        if name == "intelmpi":
            variables |= {"I_MPI_ROOT": str(prefix), "I_MPI_FABRICS": "shm"}
        return Launch([f"{prefix}/bin/mpirun", *flags, "-n", str(ranks), str(self._build(mpi))], variables)

    def ucc_version(self) -> str:
        return next((self._install("openmpi5") / "conda-meta").glob("ucc-*.json")).name.split("-")[1]

    def nccl_library(self) -> Path:
        return self._install("nccl") / "lib/libnccl.so.2"

    def _install(self, name: str) -> Path:
        prefix, packages = self.toolkits / name, CONDA_PACKAGES[name]
        if (prefix / "complete").exists():
            return prefix
        if shutil.which("micromamba") is None:
            raise Failure(
                f"{packages[0]} comes from conda-forge. Install micromamba, or keep to Debian's peers with "
                "--peers openmpi4 gloo."
            )
        print(f"compare: installing {' '.join(packages)} into {prefix}", flush=True)
        shutil.rmtree(prefix, ignore_errors=True)
        run("micromamba", "create", "-y", "-p", prefix, "--override-channels", "-c", "conda-forge", *packages)
        (prefix / "complete").touch()
        return prefix

    def _build(self, mpi: str) -> Path:
        program = self.programs / f"with_{mpi}"
        sources = [SOURCES / "serve.cc", SOURCES / "with_mpi.cc"]
        newest = max(path.stat().st_mtime for path in [*sources, SOURCES / "contender.h"])
        if not program.exists() or program.stat().st_mtime < newest:
            # Intel's package has no header, and MPICH's interface.
            headers = self._install("mpich5" if mpi == "intelmpi" else mpi) / "include"
            libraries = self._install(mpi) / "lib"
            flags = ["-std=c++20", "-O3", "-DNDEBUG", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX", f"-I{headers}"]
            run("g++", *flags, *sources, f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lmpi", "-o", program)
        return program


def run(*command: str | Path, environment: dict[str, str] | None = None, seconds: float | None = None) -> str:
    words = " ".join(map(str, command))
    try:
        done = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=seconds, check=False)
    except subprocess.TimeoutExpired as error:
        raise Failure(f"this did not end in {seconds} seconds: {words}") from error
    if done.returncode != 0:
        raise Failure(f"this ended with status {done.returncode}: {words}\n{done.stderr[-2000:]}")
    return done.stdout
