"""A Triton in a folder: a checkout that was built in place, a virtual environment, or wherever pip installed one.

It is copied into the cache. A sandbox then reads nothing else of that folder, the packages beside it shadow none of
ours, and a rebuild does not change a run that is under way.
"""

import os
import shutil
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from packaging.tags import Tag, parse_tag

from trimton.model.errors import BadInput
from trimton.toolchains.builds import build_at, distributions_in
from trimton.toolchains.checkout import PACKAGE
from trimton.toolchains.interpreters import Interpreter
from trimton.toolchains.source import Source, interpreter_for
from trimton.toolchains.watcher import Watcher

_PLACES = ("triton", str(PACKAGE), "lib/python3*/site-packages/triton")


@dataclass(frozen=True)
class Folder(Source):
    package: Path
    tags: frozenset[Tag]  # none for a checkout

    def interpreter(self) -> Interpreter:
        return interpreter_for(self.tags, self.version)

    def install(self, target: Path, interpreter: Interpreter, scratch: Path, watcher: Watcher) -> None:
        watcher.say(f"Copying Triton {self.version} into the cache")
        for name in ("triton", "triton.libs"):  # the second holds the libraries that auditwheel bundles
            _copy(self.package.with_name(name), target / name, watcher)
        # Triton finds its backends by entry points, which for a checkout are in some virtual environment.
        backends = sorted(path.parent.name for path in target.glob("triton/backends/*/compiler.py"))
        (about := target / f"triton-{self.version}.dist-info").mkdir()
        (about / "METADATA").write_text(f"Metadata-Version: 2.1\nName: triton\nVersion: {self.version}\n")
        entries = "".join(f"{name} = triton.backends.{name}\n" for name in backends)
        (about / "entry_points.txt").write_text(f"[triton.backends]\n{entries}")
        for path in (about, *about.iterdir()):
            _open_to_all(path, path.is_dir())


def package_in(folder: Path) -> Path | None:
    places = (*(path for pattern in _PLACES for path in sorted(folder.glob(pattern))), folder)
    return next((path for path in places if path.name == "triton" and (path / "__init__.py").is_file()), None)


def read_folder(package: Path) -> Folder:
    if not (library := next((path for path in package.glob("_C/libtriton*.so") if path.is_file()), None)):
        raise BadInput("That Triton has not been built: it has no _C/libtriton.so. Run `pip install -e .` in it.")
    if not (build := build_at(package, is_installed=False)):
        raise BadInput("That Triton does not give its version: its __init__.py has no __version__.")
    wheels = "\n".join(each.read_text("WHEEL") or "" for each in distributions_in([str(package.parent)]))
    tags = (tag for line in wheels.splitlines() if line.startswith("Tag:") for tag in parse_tag(line[4:].strip()))
    built = datetime.fromtimestamp(library.stat().st_mtime, UTC).replace(tzinfo=None)
    return Folder(build.label, build.id, built, package, frozenset(tags))


def _copy(source: Path, target: Path, watcher: Watcher) -> None:
    for folder, _, names in os.walk(source, followlinks=True):  # a checkout links to its backends
        watcher.raise_if_stopped()
        (copy := target / Path(folder).relative_to(source)).mkdir()
        _open_to_all(copy, True)
        for path in (Path(folder, name) for name in names):
            if path.is_file():
                shutil.copy2(path, copy)
                _open_to_all(copy / path.name, bool(path.stat().st_mode & 0o100))


def _open_to_all(path: Path, is_executable: bool) -> None:
    """The strict sandbox reads it as another user."""
    path.chmod(0o755 if is_executable else 0o644)
