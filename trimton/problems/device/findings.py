"""What the interpreter and the card showed of a failure at run time."""

from collections.abc import Sequence
from dataclasses import dataclass

from trimton.probe import reports
from trimton.probe.detections import DetectedFault


@dataclass(frozen=True)
class LongLaunch:
    number: int | None
    seconds: float


@dataclass(frozen=True)
class FaultingOperation:
    fault: reports.BadOperation


@dataclass(frozen=True)
class Source:
    """Of a card's fault, as the checking interpreter traced it with inputs of its own."""

    detected: DetectedFault


@dataclass(frozen=True)
class BothLaunches:
    """A script with the two failed, and passed without the first."""

    producer: str
    consumer: str
    is_carried: bool  # by an assignment, from the buffer that is written to the one that is read


@dataclass(frozen=True)
class Crashing:
    """How a reduced script comes to crash."""

    overflows: bool
    needs_sanitizer: bool
    stands_in: bool = False  # only the sanitizer shows it, where the original crashed without


@dataclass(frozen=True)
class CleanInInterpreter:
    pass


@dataclass(frozen=True)
class Difference:
    """Between the card and the interpreter."""

    found: reports.Difference
    only_in_company: bool = False  # of the launch's other programs


@dataclass(frozen=True)
class FirstDifference:
    """The earliest statement of the original whose value was seen to differ."""

    statement: str
    found: reports.Difference


@dataclass(frozen=True)
class CheckedInInterpreter:
    """The script, with every launch computed by the interpreter."""

    fails: bool | None  # its own check; None where the run shows nothing
    obstacle: str = ""


@dataclass(frozen=True)
class Hazards:
    """Ways in which the two may rightly differ."""

    names: Sequence[str]


@dataclass(frozen=True)
class NearbyLaunch:
    change: str | None  # with which the original and the result both pass; None where no such change was found


@dataclass(frozen=True)
class ShrunkInputs:
    lines: Sequence[str]
    passing_change: str | None
    is_cut: bool = False  # statements went too
