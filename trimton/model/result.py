"""Everything that a run found out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from trimton.model.boundary import Boundary
from trimton.model.errors import CannotRun
from trimton.model.failure import Failure
from trimton.model.stack import Stack
from trimton.model.tests import WrittenTest
from trimton.probe.launches import Origin
from trimton.probe.memory_use import MemoryUse

# A field that release 0.1.0 did not have is left out where it is empty, so that what it stored reads back unchanged.
ADDED = {"exclude_if": lambda value: value in (None, ())}


def _cited() -> tuple[int, ...]:
    """The positions, among a result's observations, of those that a claim rests on."""
    return field(default=(), compare=False, metadata=ADDED)


class Status(StrEnum):
    MINIMIZED = "minimized"
    NOT_REPRODUCED = "not_reproduced"
    NEEDS_GPU = "needs_gpu"
    NEEDS_SCRIPT = "needs_script"


_EXIT_CODES = {Status.MINIMIZED: 0, Status.NOT_REPRODUCED: 1, Status.NEEDS_SCRIPT: 2, Status.NEEDS_GPU: 3}


class Executed(StrEnum):
    """What ran the kernels."""

    NONE = "none"  # they were only compiled
    INTERPRETER = "interpreter"
    GPU = "gpu"


class Stage(StrEnum):
    """A part of a job's time."""

    START_UP = "start_up"
    FIRST_RUN = "first_run"
    TRIALS = "trials"
    CONTROLS = "controls"  # the runs on other releases that hold a result to the same bug
    CONFIRMATION = "confirmation"
    MLIR = "mlir"
    TESTS = "tests"
    BISECTION = "bisection"


class Outcome(StrEnum):
    SAME = "same"
    PASSES = "passes"
    OTHER = "other"
    UNAVAILABLE = "unavailable"


@dataclass(frozen=True)
class Observed:
    """An observation, as a result lists it."""

    program: str  # original, launch, minimized, module, ...
    triton: str
    target: str
    change: str | None
    executed: Executed
    outcome: Outcome
    same: int
    runs: int


@dataclass(frozen=True)
class Cell:
    value: str  # a release, a target, or a pass that was left out
    outcome: Outcome
    message: str = ""  # the failure's own words there, or why it could not run
    original: Outcome | None = None  # of the unreduced script, where that was run too
    observations: tuple[int, ...] = _cited()

    @property
    def disagrees(self) -> bool:
        return Outcome.UNAVAILABLE not in (self.outcome, self.original) and self.original not in (None, self.outcome)


@dataclass(frozen=True)
class Parameter:
    name: str
    value: str
    nearest_passing: str | None  # None where no value that was tried passes
    observations: tuple[int, ...] = _cited()


@dataclass(frozen=True)
class Bisection:
    releases: tuple[Cell, ...] = ()
    targets: tuple[Cell, ...] = ()
    first_broken: str | None = None
    first_fixed: str | None = None
    passes: tuple[Cell, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    last_passing: str | None = None  # before `first_broken`; None where no earlier release passes
    last_broken: str | None = None  # before `first_fixed`
    untried: tuple[str, ...] = field(default=(), metadata=ADDED)  # releases inside a boundary, where it may truly lie
    builds: tuple[Cell, ...] = field(default=(), metadata=ADDED)  # that are no releases, but for the case's own
    boundaries: tuple[Boundary, ...] = field(default=(), metadata=ADDED)  # among releases and builds together


@dataclass(frozen=True)
class Workaround:
    change: str
    verified_on_original: bool  # the whole script works with it, and not only the failing launch
    observations: tuple[int, ...] = _cited()


@dataclass(frozen=True)
class Fit:
    """The nearest configuration with which the failing launch has room. Only a workaround is known to compile."""

    change: str
    config: Mapping[str, str]  # the values that differ from the launch's own
    memory: str
    required: int


@dataclass(frozen=True)
class Result:
    status: Status
    summary: str  # the verdict, or what to do next, in a sentence or two
    triton: str | None
    target: str | None
    simulated: bool = True
    failure: Failure | None = None
    other_failures: tuple[Failure, ...] = ()
    # minimized.py, original.py (what was run), launch.py (its failing launch, unreduced), reproducer.mlir, ...
    artifacts: Mapping[str, str] = field(default_factory=dict)
    size_before: int | None = None  # Python tokens
    size_after: int | None = None
    trials: int = 0
    seconds: float = 0
    stages: Mapping[Stage, float] = field(default_factory=dict)  # the seconds of each
    finished: bool = True  # False while the search goes on, and when anything was left untried
    confirmed: int = 0  # fresh processes in which the final script failed the same way ...
    confirmation_runs: int = 0  # ... out of this many
    control: str | None = None  # where the result compiles, as did what it was reduced from, such as "3.6.0 sm_80"
    needs_secret: bool = False  # minimized.py was seen to fail otherwise once a secret in its code was masked
    bisection: Bisection = Bisection()
    workarounds: tuple[Workaround, ...] = ()
    assumptions: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    trusted: bool = True  # the code is the user's own. Otherwise whoever runs it again needs the strict sandbox
    origin: Origin | None = None  # of the failing launch
    stack: Stack | None = None  # of a crash in the compiler
    memory: MemoryUse | None = None  # that the original launch runs out of
    nearest_fit: Fit | None = None
    tests: tuple[WrittenTest, ...] = ()  # each is among the artifacts
    trouble: str | None = None  # of this machine, that ended the run
    observations: tuple[Observed, ...] = ()
    is_interpreted: bool = False  # the checking interpreter executed kernels, on the simulated GPU

    @property
    def executed(self) -> Executed:
        if not self.simulated:
            return Executed.GPU
        return Executed.INTERPRETER if self.is_interpreted else Executed.NONE

    @property
    def exit_code(self) -> int:
        return CannotRun.exit_code if self.trouble else _EXIT_CODES[self.status]
