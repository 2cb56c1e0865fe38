"""The facts of sweep.json. Its text is masked already, and every other format is rendered from it."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Literal

from trimton.probe.launches import Origin, SourceLine

FILE_NAME = "sweep.json"


class Outcome(StrEnum):
    """Of one compilation, and in this order of a kernel with several."""

    FAILED = "failed"
    UNFINISHED = "unfinished"
    COMPILED = "compiled"
    CAUGHT = "caught"  # by the program, as with `pytest.raises`, xfail or a fallback
    RULED_OUT = "ruled_out"  # by an autotuner


@dataclass(frozen=True)
class Variant:
    """A kernel with one specialization of its arguments, and one config."""

    config: Mapping[str, str]
    outcome: Outcome
    shared_memory: int | None = None
    registers: int | None = None
    spills: int | None = None
    message: str | None = None


@dataclass(frozen=True)
class Kernel:
    name: str
    source: SourceLine | None = None
    library: str | None = None
    variants: tuple[Variant, ...] = ()

    @property
    def outcome(self) -> Outcome:
        return min((each.outcome for each in self.variants), key=list(Outcome).index)

    @property
    def identity(self) -> tuple[str, str, int]:
        return (self.source.file, self.name, self.source.line) if self.source else ("", self.name, 0)


@dataclass(frozen=True)
class Gap:
    """Why a cell may have kernels that were not compiled."""

    message: str
    test: str | None = None
    is_known: bool = False  # to the baseline


@dataclass(frozen=True)
class Occurrence:
    """Of a failure in one cell: in one kernel or, for an error on the host, in one test."""

    signature: str
    message: str
    origin: Origin | None = None
    tests: tuple[str, ...] = ()
    is_known: bool = False


@dataclass(frozen=True)
class Cell:
    gpu: str
    triton: str
    asked: str  # for the release, such as "newest"
    shared_memory_limit: int
    kernels: tuple[Kernel, ...] = ()
    failures: tuple[Occurrence, ...] = ()
    gaps: tuple[Gap, ...] = ()
    tests: Mapping[str, str] = field(default_factory=dict)  # passed, failed, skipped, xfailed, started or not run
    compiled: int = 0  # in this sweep
    cached: int = 0
    seconds: float = 0

    @property
    def name(self) -> str:
        return f"{self.gpu}, Triton {self.triton}"


@dataclass(frozen=True)
class Group:
    """The failures that have one signature."""

    signature: str
    kind: str
    title: str
    message: str
    origin: Origin | None  # of the one that is minimized
    cells: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    is_known: bool = False  # in all its cells
    folder: str | None = None  # of its result, within the sweep's
    cases: tuple[str, ...] = ()  # their pages on a server
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Mended:
    cell: str
    failure: Occurrence


@dataclass(frozen=True)
class Sweep:
    sweep_schema: Literal[1]
    cells: tuple[Cell, ...]
    failures: tuple[Group, ...] = ()
    mended: tuple[Mended, ...] = ()
    not_reached: tuple[Kernel, ...] = ()  # the program's own `triton.jit` functions that no cell compiled
    was_stopped: bool = False  # by the user, before every cell had ended
    notes: tuple[str, ...] = ()

    @property
    def new_gaps(self) -> list[tuple[Cell, Gap]]:
        return [(cell, gap) for cell in self.cells for gap in cell.gaps if not gap.is_known]

    @property
    def status(self) -> str:
        if not all(group.is_known for group in self.failures):
            return "failed"
        return "incomplete" if self.new_gaps or self.was_stopped else "passed"

    @property
    def exit_code(self) -> int:
        return {"passed": 0, "failed": 1, "incomplete": 3}[self.status]

    def occurrences(self, group: Group) -> Iterator[tuple[Cell, Occurrence]]:
        return ((cell, each) for cell in self.cells for each in cell.failures if each.signature == group.signature)

    def to_json(self) -> str:
        return json.dumps({"status": self.status, "exit_code": self.exit_code, **asdict(self)}, indent=2) + "\n"
