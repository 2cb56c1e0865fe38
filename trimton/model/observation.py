"""A judged run: what was run, where and why, and what it showed of the failure."""

from dataclasses import dataclass
from enum import Enum, auto

from trimton.model.change import Change
from trimton.model.failure import Failure
from trimton.model.result import Outcome


class Code(Enum):
    ORIGINAL = auto()  # what the user gave
    LAUNCH = auto()  # its failing launch, unreduced
    LATER_LAUNCH = auto()  # one that fails once a workaround has mended that
    RECORDED = auto()  # a command's launches
    COPY = auto()  # any other start of a search: the script with its modules joined in, or a long kernel cut short
    MINIMIZED = auto()  # the main result: a script or, where MLIR was given, a module
    MASKED = auto()  # that script, with its secrets masked
    STEP_INPUT = auto()  # the module that the failing step was given, unreduced
    MODULE = auto()  # the MLIR of a minimized script
    TORCH = auto()  # the torch operations behind a generated kernel
    TWO_LAUNCHES = auto()  # the one that writes a bad value, and the one that fails on it
    SECOND_LAUNCH = auto()  # that script without the first
    LIT_TEST = auto()
    REGRESSION_TEST = auto()
    OTHER_MODULES = auto()  # in the same log
    TRIVIAL = auto()  # a kernel that any working installation compiles


class Purpose(Enum):
    FIRST = auto()  # the run that was diagnosed
    SAMPLE = auto()  # how often it fails
    CONTROL = auto()
    CONFIRM = auto()
    MASKED = auto()
    RELEASE = auto()
    TARGET = auto()
    PASS = auto()
    PARAMETER = auto()
    COMBINATION = auto()  # of parameters, where no one is enough
    CONFIG = auto()  # of the launch's autotuner
    REMEDY = auto()
    WORKAROUND = auto()  # on the whole script
    TEST = auto()  # of a test that was written for Triton


class Doubt(Enum):
    """Why a run shows nothing either way."""

    TROUBLE = auto()
    EXITED = auto()
    ENDED_EARLY = auto()
    NOT_COMPILED = auto()
    NOT_LAUNCHED = auto()
    NOT_SHOWN = auto()
    NO_SANITIZER = auto()
    UNDEFINED = auto()
    NOT_INTERPRETED = auto()
    NOT_CHANGED = auto()
    TOO_FEW_RUNS = auto()


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    failure: Failure | None = None  # that was seen. A wrong result has none
    doubt: Doubt | None = None
    detail: str = ""

    @classmethod
    def unavailable(cls, doubt: Doubt, detail: object = "") -> "Verdict":
        return cls(Outcome.UNAVAILABLE, doubt=doubt, detail=str(detail))


PASSES = Verdict(Outcome.PASSES)
SAME = Verdict(Outcome.SAME)
NOT_SHOWN = Verdict.unavailable(Doubt.NOT_SHOWN)


@dataclass(frozen=True)
class Observation:
    number: int  # by which a claim cites it
    purpose: Purpose
    code: Code
    release: str
    target: str
    on_card: bool  # otherwise it was only compiled
    verdict: Verdict
    change: Change | None = None
    same: int = 0  # runs that showed the failure ...
    runs: int = 1  # ... of this many
    is_interpreted: bool = False

    @property
    def passes(self) -> bool:
        return self.verdict.outcome is Outcome.PASSES
