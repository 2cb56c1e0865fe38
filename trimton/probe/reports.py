"""What the card and the interpreter report. The probe writes these and the engine reads them, so both import this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Ids = tuple[int, ...]  # of a program, or the sizes of a grid
# torch hands out memory in blocks of this size or more, so only an access further off is sure to leave its own.
BLOCK_BYTES = 2 << 20


@dataclass(frozen=True)
class Place:
    line: str  # of the user's own code
    program: Ids
    counters: Mapping[str, int] = field(default_factory=dict)  # of the loops around it


@dataclass(frozen=True)
class BadOperation:
    operation: str  # load, store, atomic, assert, multiple_of or loop
    place: Place
    subject: str = ""  # the buffer, or an assert's message
    offsets: Sequence[int] = ()  # in bytes and ascending; for a broken promise about an integer, its values
    comparisons: Sequence[str] = ()  # that a failing assert's lanes made
    width: int = 0  # of an access, or the multiple that was promised
    buffer_bytes: int | None = None
    steps: int = 0  # after which a loop was stopped

    @property
    def overrun(self) -> int:
        """How many bytes outside its buffer it reaches."""
        if self.buffer_bytes is None or self.operation == "multiple_of":
            return 0
        return max(0, -self.offsets[0], self.offsets[-1] + self.width - self.buffer_bytes)

    @property
    def is_wild(self) -> bool:
        return self.overrun > BLOCK_BYTES

    @property
    def is_misaligned(self) -> bool:
        return bool(self.width) and any(offset % self.width for offset in self.offsets)


@dataclass(frozen=True)
class Race:
    subject: str
    place: Place
    verb: str
    other: Ids
    element: int = 0


@dataclass(frozen=True)
class Difference:
    """Between the card and the interpreter, at the element that is furthest off."""

    subject: str
    element: int
    program: Ids
    expected: bool | int | float
    actual: bool | int | float
    relative: int | float  # the tolerances that it exceeds
    absolute: int | float
    line: str = ""  # that stores it


@dataclass(frozen=True)
class IsolatedProgram:
    script: str
    data: Mapping[str, Any]  # for each buffer, the places that were read and their values
    program: Ids
    grid: Ids


@dataclass(frozen=True)
class Interpreted:
    faults: Sequence[BadOperation] = ()
    error: str | None = None  # why the interpreter gave up
    hazards: Sequence[str] = ()  # ways in which a GPU may rightly differ from it
    extents: Mapping[str, int] = field(default_factory=dict)  # one past the last element used, by buffer
    lowest: Mapping[str, int] = field(default_factory=dict)  # the first
    read: Sequence[str] = ()  # the buffers whose contents it used
    difference: Difference | None = None


@dataclass(frozen=True)
class Explanation:
    """Of a fault on the card."""

    fault: BadOperation | None = None
    hazards: Sequence[str] = ()
    programs: Sequence[IsolatedProgram] = ()  # the one that makes `fault`; without one, some that run cleanly
    error: str | None = None


@dataclass(frozen=True)
class Examination:
    """Of one launch behind a wrong result."""

    kernel: str
    error: str | None = None
    written: Sequence[int] = ()  # the addresses of its outputs
    fault: BadOperation | None = None
    race: Race | None = None
    difference: Difference | None = None
    hazards: Sequence[str] = ()
    isolated: IsolatedProgram | None = None  # that wrote the difference

    @property
    def finding(self) -> BadOperation | Race | Difference | None:
        return self.fault or self.race or self.difference


@dataclass(frozen=True)
class CardFault:
    kernel: str
    number: int  # among the launches of that kernel
    error: str | None  # None where it outlasted the watchdog


@dataclass(frozen=True)
class FailedCheck:
    compared: Sequence[int] = ()  # the addresses of its tensors
    traits: Sequence[tuple[str, int, bool]] = ()  # of each: its dtype, its rank, and whether it is finite
    stack: Sequence[str] = ()  # the user's functions
    lines: Sequence[int] = ()  # in each


@dataclass(frozen=True)
class PassChange:
    pipeline: str
    before: str
    after: str
