"""Gets a toolchain ready: the installed Triton where it matches, a named build, or a release from the index."""

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from packaging.requirements import Requirement

from trimton.model.errors import CannotRun
from trimton.model.toolchain import Build, Toolchain
from trimton.toolchains import index, pip
from trimton.toolchains.builds import fetched_build, installed_build
from trimton.toolchains.cache import entry_names, use_entry
from trimton.toolchains.installed import PackageRules
from trimton.toolchains.interpreters import MINORS, Interpreter, interpreters, this_interpreter
from trimton.toolchains.packages import missing_basics, use_basic, use_requirements
from trimton.toolchains.releases import (
    cached_releases,
    check_release,
    entry_name,
    known_releases,
    published_releases,
)
from trimton.toolchains.requirements import parse_requirements
from trimton.toolchains.source import Source
from trimton.toolchains.unpacking import unpack
from trimton.toolchains.watcher import Watcher, say_nothing


@contextmanager
def provide(
    release: str | None,
    requirements: Sequence[str] = (),
    *,
    source: Source | None = None,
    rules: PackageRules = PackageRules(),  # noqa: B008 (it is frozen)
    say: Callable[[str], None] = say_nothing,
    stop: threading.Event | None = None,
) -> Iterator[Toolchain]:
    """None is the installed Triton, else the newest release. Setting `stop` ends a fetch with CannotRun.

    With a `source`, `release` is that build's label.
    """
    wanted = parse_requirements(requirements)
    watcher = Watcher(say, stop)
    with ExitStack() as held:
        chosen = _use_source(release, source, watcher) if release and source else use_triton(release, watcher)
        build, interpreter = held.enter_context(chosen)
        packages = [held.enter_context(use_basic(basic, interpreter, watcher)) for basic in missing_basics(interpreter)]
        if wanted and (lacking := use_requirements(wanted, packages, interpreter, rules, watcher)):
            packages.insert(0, held.enter_context(lacking))
        yield Toolchain(build, interpreter.version_of("torch", packages), interpreter.path, tuple(packages))


@contextmanager
def use_triton(release: str | None, watcher: Watcher) -> Iterator[tuple[Build, Interpreter]]:
    installed = installed_build()
    if release is None:
        release = installed.label if installed else _newest_release()
    elif not installed or release != installed.label:
        release = check_release(release)
    if installed and release == installed.label:
        yield installed, this_interpreter()
        return
    interpreter = _interpreter_for(release)
    with _use_release(release, interpreter, watcher) as entry:
        yield fetched_build(release, entry), interpreter


@contextmanager
def _use_source(label: str, source: Source, watcher: Watcher) -> Iterator[tuple[Build, Interpreter]]:
    def fill(target: Path, scratch: Path) -> None:
        source.install(target, interpreter, scratch, watcher)

    interpreter = source.interpreter()
    with use_entry(f"build-{source.version}-{source.id}-{interpreter.tag}", fill, watcher) as entry:
        yield Build(label, source.id, entry), interpreter


def _newest_release() -> str:
    if releases := known_releases():
        return releases[-1]
    raise CannotRun("No Triton is installed or cached, and the package index cannot be reached or offers none.")


def _use_release(release: str, interpreter: Interpreter, watcher: Watcher) -> AbstractContextManager[Path]:
    def fill(target: Path, scratch: Path) -> None:
        watcher.say(f"Fetching Triton {release}")
        wheel = pip.download(Requirement(f"triton=={release}"), interpreter, scratch, watcher)
        watcher.say(f"Installing triton=={release}")
        unpack(wheel, target, interpreter, watcher)

    return use_entry(entry_name(release, interpreter), fill, watcher)


def _interpreter_for(release: str) -> Interpreter:
    """This one is preferred even where another's entry is cached, since it has the user's own torch and packages."""
    cached = entry_names()
    for interpreter in interpreters():
        if entry_name(release, interpreter) in cached or _has_wheel(release, interpreter.minor):
            return interpreter
    raise _no_interpreter(release)


def _has_wheel(release: str, minor: int) -> bool:
    # A cached release is older than the last look at the index, so that answer stands and no network is needed.
    if release in cached_releases():
        return release in index.published(minor, float("inf"))
    return release in index.published(minor) or release in index.published(minor, index.RECHECK_SECONDS)


def _no_interpreter(release: str) -> CannotRun:
    here = sys.version_info.minor
    minors = MINORS if published_releases() else ()
    if fitting := [f"3.{minor}" for minor in minors if _has_wheel(release, minor)]:
        return CannotRun(
            f"Triton {release} has no wheel for Python 3.{here}. It needs Python {' or '.join(fitting)}: "
            "install one on PATH or with pyenv, and Trimton will use it."
        )
    return CannotRun(f"Triton {release} is not cached for Python 3.{here}, and the package index cannot be reached.")
