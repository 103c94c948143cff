"""Gives the wheel its version and its native part.

SENNIT_WHEEL_FROM names a finished CMake build to take that part from. Without it, CMake builds one, with the options
in CMAKE_ARGS.
"""

import os
import re
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface


class VersionHook(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        header = Path(self.root, "include/sennit/sennit.h").read_text()
        metadata["version"] = ".".join(re.findall(r"#define SENNIT_VERSION_(?:MAJOR|MINOR|PATCH) (\d+)", header))


class NativeHook(BuildHookInterface[Any]):
    def dependencies(self) -> list[str]:
        return [] if os.environ.get("SENNIT_WHEEL_FROM") else ["cmake>=3.25", "ninja"]

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            raise RuntimeError("Sennit has no editable install, since its package holds the library. Leave out -e.")
        self.scratch = tempfile.TemporaryDirectory()
        prefix = Path(self.scratch.name, "prefix")
        build = os.environ.get("SENNIT_WHEEL_FROM") or self.build(Path(self.scratch.name, "build"))
        _cmake("--install", build, "--prefix", prefix, "--strip")
        if not (prefix / "lib" / "libsennit.so.0").exists():
            raise RuntimeError(f"{build} does not install into lib. Configure it with -DCMAKE_INSTALL_LIBDIR=lib.")

        files = {str(path): f"sennit/{path.relative_to(prefix)}" for path in _wheel_files(prefix)}
        for source in Path(self.root, "src/frontends/torch").iterdir():
            if source.suffix in (".cc", ".h"):
                files[str(source)] = f"sennit/torch_backend/{source.name}"
        build_data["force_include"].update(files)
        build_data["pure_python"] = False
        build_data["tag"] = "py3-none-" + re.sub(r"[-.]", "_", sysconfig.get_platform())

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()

    def build(self, folder: Path) -> Path:
        options = ["-DSENNIT_BUILD_TESTS=OFF", "-DSENNIT_BUILD_MPI=OFF", "-DCMAKE_INSTALL_LIBDIR=lib"]
        options += ["-DCMAKE_BUILD_TYPE=Release", *shlex.split(os.environ.get("CMAKE_ARGS", ""))]
        _cmake("-S", self.root, "-B", folder, "-G", "Ninja", *options)
        _cmake("--build", folder)
        return folder


def _cmake(*arguments: str | Path) -> None:
    if subprocess.run(["cmake", *arguments], check=False).returncode != 0:
        raise RuntimeError("CMake failed, as it says above. docs/python.md lists the packages that the build needs.")


def _wheel_files(prefix: Path) -> list[Path]:
    """A wheel cannot hold links, so each library goes in once, under the name that the loader asks for."""
    links = [path for path in prefix.rglob("*") if path.is_symlink()]
    originals = {link.resolve() for link in links}
    sonames = {link: link.resolve() for link in links if re.search(r"\.so\.\d+$", link.name)}
    for link in links:
        link.unlink()
    for soname, original in sonames.items():
        shutil.copy(original, soname)
    for original in originals & set(sonames.values()):
        original.unlink()
    libraries = [*prefix.glob("lib/*.so*"), *prefix.glob("lib/sennit/*.so*")]
    # That one is tied to the builder's MPI.
    libraries = [path for path in libraries if not path.name.startswith("libsennit_mpi")]
    notices = prefix.glob("share/doc/sennit/third-party/*")
    return [prefix / "bin" / "sennit", *libraries, *prefix.glob("include/sennit/*.h*"), *notices]
