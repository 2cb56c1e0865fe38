"""Cached folders with what scripts import beside Triton."""

import hashlib
import importlib.metadata
import shutil
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from trimton.errors import BadInput
from trimton.oracle import pip
from trimton.oracle.cache import use_entry
from trimton.oracle.interpreters import Interpreter
from trimton.oracle.requirements import is_gpu_stack, is_triton
from trimton.oracle.resolver import Skip, resolve
from trimton.oracle.watcher import Watcher

# Every script may import these. Triton itself imports setuptools up to 3.2, and declares filelock up to 3.1.
BASICS = tuple(map(Requirement, ("torch==2.13.0", "numpy", "einops", "pytest", "setuptools", "filelock")))


def missing_basics(interpreter: Interpreter) -> list[Requirement]:
    return [basic for basic in BASICS if not interpreter.has_module(basic.name)]


def use_basic(basic: Requirement, interpreter: Interpreter, watcher: Watcher) -> AbstractContextManager[Path]:
    def fill(target: Path, scratch: Path) -> None:
        # A CUDA build of torch cannot be imported without its nvidia-* libraries, so only Triton is left out.
        _install([basic], lambda dependency: is_triton(dependency.name), target, interpreter, scratch, watcher)

    return use_entry(f"basic-{str(basic).replace('==', '-')}-{interpreter.tag}", fill, watcher)


def use_requirements(
    requirements: Sequence[Requirement], basics: Sequence[Path], interpreter: Interpreter, watcher: Watcher
) -> AbstractContextManager[Path]:
    present = _basic_versions([*map(str, basics), *interpreter.search_path])

    def skip(dependency: Requirement) -> bool:
        # A newer numpy than the one that torch was installed with may not work with it.
        version = present.get(canonicalize_name(dependency.name))
        return is_gpu_stack(dependency.name) or bool(version and dependency.specifier.contains(version, True))

    def fill(target: Path, scratch: Path) -> None:
        try:
            _install(requirements, skip, target, interpreter, scratch, watcher)
        except pip.NoSuchWheel as error:
            raise BadInput(str(error)) from error
        _remove_impostors(target)

    digest = hashlib.sha256(repr((list(map(str, requirements)), present)).encode()).hexdigest()[:24]
    return use_entry(f"requirements-{digest}-{interpreter.tag}", fill, watcher)


def _install(
    roots: Sequence[Requirement], skip: Skip, target: Path, interpreter: Interpreter, scratch: Path, watcher: Watcher
) -> None:
    watcher.say(f"Fetching {', '.join(map(str, roots))}")
    pip.install(resolve(roots, skip, interpreter, scratch, watcher), target, interpreter, scratch, watcher)


def _basic_versions(search_path: list[str]) -> dict[str, str | None]:
    found = {basic.name: importlib.metadata.distributions(name=basic.name, path=search_path) for basic in BASICS}
    return {name: next((each.version for each in found[name]), None) for name in found if name != "torch"}


def _remove_impostors(target: Path) -> None:
    """A fork under another name may ship a `triton` or `torch` package, which would hide the one under test."""
    for path in list(target.iterdir()):
        if path.name.partition(".")[0] in ("torch", "triton"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
