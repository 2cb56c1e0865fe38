"""The best result of an interrupted run, and what the run that resumes it made of it."""

from dataclasses import dataclass
from enum import Enum, auto

from trimton.model.observation import Code
from trimton.model.result import Result


@dataclass(frozen=True)
class Resuming:
    """Only its files are used, as one more candidate. All that a report says is found out anew."""

    earlier: Result


class Fate(Enum):
    TAKEN = auto()
    NO_SMALLER = auto()
    OTHER_INPUT = auto()
    UNFIT = auto()  # it cannot be read, or is no edit that the search could have made
    NOT_THE_SAME = auto()


@dataclass(frozen=True)
class Resumed:
    code: Code
    file: str
    fate: Fate
