"""A build of Triton that is not fetched as a release, before it is put into the cache."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from packaging.tags import Tag, compatible_tags, cpython_tags

from trimton.model.errors import CannotRun
from trimton.toolchains.interpreters import Interpreter, interpreters
from trimton.toolchains.watcher import Watcher


@dataclass(frozen=True)
class Source(ABC):
    version: str  # as a label: a release's number only for that release
    id: str
    built: datetime

    @abstractmethod
    def interpreter(self) -> Interpreter:
        """Raises CannotRun where this machine has none that fits."""

    @abstractmethod
    def install(self, target: Path, interpreter: Interpreter, scratch: Path, watcher: Watcher) -> None:
        """Makes `target` a folder from which `triton`, and nothing else, can be imported."""


def fits(tags: Collection[Tag], interpreter: Interpreter) -> bool:
    python = (3, interpreter.minor)
    supported = {*cpython_tags(python, [interpreter.tag]), *compatible_tags(python, f"cp3{interpreter.minor}")}
    return not supported.isdisjoint(tags)


def interpreter_for(tags: Collection[Tag], version: str) -> Interpreter:
    if found := next((each for each in interpreters() if not tags or fits(tags, each)), None):
        return found
    raise CannotRun(
        f"Triton {version} was built for {min(map(str, tags))}, and this machine has no such Python. "
        "Trimton looks on PATH and in pyenv."
    )
