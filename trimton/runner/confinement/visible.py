"""The files that confined code may read: the system's programs and libraries, its interpreter, and the toolchains."""

import functools
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import trimton.probe
from trimton.model.errors import CannotRun
from trimton.toolchains.cache import entries_folder
from trimton.toolchains.interpreters import interpreter_at
from trimton.toolchains.packages import BASICS

# Never a whole /usr, /etc or /opt: applications and their secrets are deployed there too.
SYSTEM = (
    *("bin", "sbin", "lib", "lib64", "usr/bin", "usr/sbin", "usr/lib", "usr/lib64", "usr/libexec", "usr/include"),
    *("usr/local/bin", "usr/local/lib", "usr/local/lib64", "usr/local/include", "usr/share/zoneinfo"),
    *("usr/local/cuda*", "usr/local/nvidia", "opt/rocm*", "opt/amdgpu", "usr/share/libdrm"),
    *("etc/alternatives", "etc/ld.so.cache", "etc/localtime", "etc/python3*"),
    *("sys/bus", "sys/class", "sys/devices", "sys/module", "sys/kernel/mm"),
)
# Nor a whole prefix, since a virtual environment may share its folder with a project.
PREFIX_PARTS = ("bin", "lib", "lib64", "include", "pyvenv.cfg")
GPU_DEVICES = ("dev/nvidia*", "dev/kfd", "dev/dri/renderD*", "dev/dxg")
MAX_LINKS = 40


def readable_paths(python: Path) -> list[Path]:
    """None lies inside another. A path reached through a link is there under both names."""
    libraries = [Path(folder) for folder in os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)]
    probe = Path(trimton.probe.__file__).parent
    entries_folder().mkdir(parents=True, exist_ok=True)  # or releases that are fetched later could not be read
    wanted = [*_matching(SYSTEM), *_interpreter_paths(python), *libraries, probe, entries_folder()]
    if python == Path(sys.executable):
        wanted += [*outside_packages(python), *_linked_from_triton()]
    paths = {name for path in wanted if path.is_absolute() and path.exists() for name in (path, path.resolve())}
    return sorted(path for path in paths if paths.isdisjoint(path.parents))


def outside_packages(python: Path) -> list[Path]:
    """Where this interpreter finds torch, Triton and the rest, if that is the user's site, PYTHONPATH or a checkout."""
    if python != Path(sys.executable):
        return []
    homes = [package.parent for name in ("triton", *(basic.name for basic in BASICS)) if (package := _package(name))]
    own = set(_interpreter_paths(python))
    return [home for home in dict.fromkeys(homes) if own.isdisjoint(home.parents)]


def gpu_devices() -> list[Path]:
    return _matching(GPU_DEVICES)


def _matching(patterns: Iterable[str]) -> list[Path]:
    return [path for pattern in patterns for path in Path("/").glob(pattern)]


@functools.cache
def _interpreter_paths(python: Path) -> tuple[Path, ...]:
    interpreter = interpreter_at(python)
    if not interpreter:
        raise CannotRun(f"{python} does not start.")
    parts = (Path(prefix, part) for prefix in interpreter.prefixes for part in PREFIX_PARTS)
    return (*parts, *_link_chain(python))


def _link_chain(path: Path) -> Iterator[Path]:
    for _ in range(MAX_LINKS):
        yield path
        if not path.is_symlink():
            return
        path = Path(os.path.normpath(path.parent / path.readlink()))


def _package(name: str) -> Path | None:
    spec = importlib.util.find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def _linked_from_triton() -> list[Path]:
    """An editable build links to its backends, which live elsewhere in the checkout."""
    triton = _package("triton")
    found = [path for folder in ("backends", "language/extra") if triton for path in (triton / folder).glob("*")]
    return [path.resolve() for path in found if path.is_symlink()]
