"""What the checking interpreter reports. The probe writes these and the engine reads them, so both import this."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from .launches import Origin, SourceLine
from .reports import BadOperation, Ids, IsolatedProgram, Race


@dataclass(frozen=True)
class Writer:
    """The first launch or torch operator that wrote a value."""

    name: str
    value: int
    line: SourceLine | None
    program: Ids | None = None  # None for an operator


@dataclass(frozen=True)
class LoadedValue:
    """That a bad address or a failed assert depends on."""

    line: SourceLine | None
    subject: str
    element: int
    value: int
    writer: Writer | None = None


@dataclass(frozen=True)
class Producer:
    """The program of an earlier launch that writes a bad value."""

    isolated: IsolatedProgram
    subject: str  # the buffer that it writes it to
    element: int


@dataclass(frozen=True)
class DetectedFault:
    fault: BadOperation
    origin: Origin
    hazards: Sequence[str] = ()
    isolated: IsolatedProgram | None = None
    loaded: LoadedValue | None = None
    untrue: str | None = None  # the comparison that fails an assert, with its values


@dataclass(frozen=True)
class Clue:
    """Something in a launch that often makes a result wrong."""

    kind: Literal["race", "padding", "not finite", "outside view"]
    line: SourceLine | None
    subject: str = ""  # the buffer or, of padding, the line that loads it
    race: Race | None = None


@dataclass(frozen=True)
class SharedIndex:
    """Along one axis, all wrong elements lie in this range."""

    axis: int
    first: int
    last: int
    step: int = 1


@dataclass(frozen=True)
class WrongValues:
    """A comparison of the script's that fails by more than rounding can explain."""

    origin: Origin  # of the launch that is suspected
    check: SourceLine | None
    shape: Ids
    count: int
    worst: Ids
    values: tuple[str, str]  # there, in the order in which they were compared
    shared: Sequence[SharedIndex] = ()
    common_value: str | None = None  # that all wrong elements have on one side
    clue: Clue | None = None
    is_raised: bool = False
    is_exited: bool = False  # it decided that the script exits with an error


@dataclass(frozen=True)
class Coverage:
    """How much was executed."""

    launches: int = 0
    whole_launches: int = 0
    programs: int = 0
    executed_programs: int = 0
    unknown_accesses: bool = False  # some address depended on an unknown value, and so was not checked
    held_checks: int = 0
    open_checks: int = 0  # of unknown values, or failing by no more than rounding or chance can explain
    obstacles: Sequence[tuple[str, str]] = ()  # a kernel, and why it was not executed
    ended_by: str | None = None  # what kept it from following the script further
    stray_reads: Sequence[tuple[str, BadOperation]] = ()  # by kernel; their lanes are masked off later
    races: Sequence[tuple[str, Race]] = ()
