"""A bug report in the one form that the engine works on."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from trimton.model.failure import Failure
from trimton.model.targets import Target
from trimton.model.trial import Incident

# In the header of a script that was captured from code which is not trusted.
STRANGERS_MARK = "Taken from someone else's text: read it before you run it."


@dataclass(frozen=True)
class Hints:
    """What the user said beside the file. `triton` and `gpu` win over any text."""

    triton: str | None = None
    gpu: str | None = None
    environment: str = ""
    requirements: tuple[str, ...] = ()
    pick: int = 1  # which of several distinct failures to minimize, counted from 1


@dataclass(frozen=True)
class Machine:
    """The reporter's, as far as a text describes it."""

    torch: str | None = None
    python: str | None = None
    cuda: str | None = None
    rocm: str | None = None
    driver: str | None = None


@dataclass(frozen=True)
class Environment:
    triton: str | None = None  # a release such as "3.6.0"; None means this machine's
    targets: tuple[Target, ...] = ()  # tried in order until one fails; none means this machine's
    requirements: tuple[str, ...] = ()
    switches: Mapping[str, str] = field(default_factory=dict)  # allow-listed environment variables
    assumptions: tuple[str, ...] = ()  # sentences for the report
    inferred: Mapping[str, str] = field(default_factory=dict)  # the requirements that only the text gave, by module
    withheld: frozenset[str] = frozenset()  # packages whose namesakes on the index must not stand in for them
    build: str | None = None  # the report's Triton where that is no release: "3.6.0+git1a2b3c4", "main", "nightly"
    torch: str | None = None  # whose pin was wanted and is not known offline, so that `triton` is provisional
    reported_torch: str | None = None
    machine: Machine = Machine()

    def revised(self, subject: str, *sentences: str) -> "Environment":
        """With `sentences` in place of the assumptions that name `subject`."""
        name = re.compile(rf"(?<!\w){re.escape(subject)}(?!\w)")
        return replace(self, assumptions=(*sentences, *(each for each in self.assumptions if not name.search(each))))

    def assuming(self, *sentences: str) -> "Environment":
        return replace(self, assumptions=(*self.assumptions, *sentences))


class Form(StrEnum):
    SCRIPT = "script"  # run as `python ENTRY`
    PYTEST = "pytest"  # run as `pytest ENTRY`
    COMMAND = "command"  # `command`, run in the user's own folder and environment
    MLIR = "mlir"  # ENTRY is a module, with or without a reproducer's pipeline
    TRACEBACK = "traceback"  # nothing to run: only `reported` is known


@dataclass(frozen=True)
class Part:
    """One of several modules, where the input does not say which of them fails."""

    file: str  # a key of the case's `files`
    place: str  # in words, such as "the module in add_kernel.ttir"
    target: Target | None = None  # None is the case's own
    switches: Mapping[str, str] = field(default_factory=dict)
    expects_error: bool = False


@dataclass(frozen=True)
class Case:
    form: Form
    entry: str  # a key of `files`
    files: Mapping[str, bytes]  # by relative POSIX path; Python and MLIR files are UTF-8 with LF line ends
    environment: Environment
    reported: tuple[Failure, ...] = ()  # the distinct failures that the report's own text shows
    command: tuple[str, ...] = ()
    pick: int = 1
    occurrences: tuple[int, ...] = ()  # how often the text shows each of `reported`
    trusted: bool = False  # the user's own script or command, and not an upload or code out of someone's text
    home: Path | None = None  # the folder of the user's own script
    parts: tuple[Part, ...] = ()  # tried in order until one fails
    seen: Incident | None = None  # by a sweep of `command`, which is then not run again

    @property
    def source(self) -> str:
        return self.files[self.entry].decode()

    def narrowed(self, part: Part, *assumptions: str) -> "Case":
        environment = replace(
            self.environment.assuming(*assumptions),
            targets=(part.target,) if part.target else self.environment.targets,
            switches={**self.environment.switches, **part.switches},
        )
        files = {part.file: self.files[part.file]}
        return replace(self, entry=part.file, files=files, environment=environment, parts=())
