"""What the stages write down beside their observations. `report/` finds the words for each."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from trimton.model.failure import Failure
from trimton.model.observation import Code, Observation
from trimton.model.trial import Run, Trial
from trimton.model.trouble import Trouble
from trimton.probe.launches import Origin


@dataclass(frozen=True)
class FirstRun:
    """Of the user's own program."""

    trial: Trial
    run: Run
    release: str
    card: str | None = None  # its name; None for the simulated GPU
    seed: int = 0
    is_flaky: bool = False

    @property
    def needs_card(self) -> bool:
        return not self.card and not self.run.incidents and (self.run.facts.launched or bool(self.run.gaps))


@dataclass(frozen=True)
class CleanRun:
    """On one of the reporter's targets, where nothing failed."""

    target: str
    run: Run


@dataclass(frozen=True)
class InterpretedRun:
    """In which the checking interpreter found nothing."""

    run: Run


@dataclass(frozen=True)
class Stopped:
    """Before every stage had had its turn."""

    trouble: Trouble | None = None
    by_user: bool = False  # with neither, the budget ran out


@dataclass(frozen=True)
class Vanished:
    """It failed at first, and then in no fresh process."""

    failure: Failure
    confirmation: Observation
    instead: Failure | None = None  # what they showed in its place


@dataclass(frozen=True)
class Diagnosis:
    """A later one takes its place. One without a failure takes a suspicion back."""

    failure: Failure | None
    others: tuple[Failure, ...] = ()
    on_card: bool = False
    origin: Origin | None = None
    was_caught: bool = False  # by the script, which went on
    is_interpreted: bool = False


@dataclass(frozen=True)
class Draft:
    """The files that would be delivered for one kind of code."""

    files: Mapping[str, str]
    size: int | None = None
    failure: Failure | None = None  # as these files show it, with their own sizes and names
    confirmation: Observation | None = None


@dataclass(frozen=True)
class SlowStep:
    """It was taken for a hang, until it was given more time."""

    failure: Failure


@dataclass(frozen=True)
class GeneratedCode:
    """What `torch.compile` wrote stands for the original."""


@dataclass(frozen=True)
class FrozenKernel:
    """On other releases, a generated kernel's launch stands for the original."""


@dataclass(frozen=True)
class Started:
    kernels_only: bool
    is_standalone: bool


@dataclass(frozen=True)
class ControlSought:
    finished: bool


@dataclass
class PassStats:
    trials: int = 0
    wins: int = 0
    removed: int = 0  # tokens of a script, or operations of a module
    seconds: float = 0


@dataclass(frozen=True)
class Searched:
    code: Code
    finished: bool
    passes: Mapping[str, PassStats] = field(default_factory=dict)
    broken: Mapping[str, Exception] = field(default_factory=dict)


@dataclass(frozen=True)
class LoweredStep:
    """How the failing step, which comes after MLIR, is run."""

    command: str
    was_run: bool


@dataclass(frozen=True)
class PassShown:
    """reproducer.mlir is its input."""

    name: str
    removed: int  # lines
    added: int


@dataclass(frozen=True)
class ReleaseLimit:
    """What the setting for releases did."""

    unknown: tuple[str, ...]
    leaves_some_out: bool
    known: tuple[str, ...] = ()  # whether it leaves them or not


@dataclass(frozen=True)
class Bisecting:
    launch_runs_alone: bool = False
    hang_seconds: tuple[float, float] | None = None  # the shorter limit that it uses, and the run's own


class Reason(Enum):
    """Why a step was left out, or came to nothing."""

    TROUBLE = auto()
    COMMAND_RAN_ONCE = auto()
    TORCH_LACKS_CARD = auto()
    NO_SANITIZER = auto()
    NO_ONE_LAUNCH = auto()
    COPY_DID_NOT_FAIL = auto()
    COPY_DID_NOT_RUN = auto()
    UNCONFIRMED = auto()
    NOTHING_SMALLER = auto()
    INPUT_NOT_STANDALONE = auto()
    INPUT_UNCONFIRMED = auto()
    BISECTION_CUT_SHORT = auto()
    ACCESSES_UNCHECKED = auto()

    FRONTEND_HAS_NO_MODULE = auto()
    HOST_HAS_NO_MODULE = auto()
    MODULE_IS_SLOW = auto()
    MODULE_NOT_SAVED = auto()
    MODULE_DOES_NOT_REPLAY = auto()
    MODULE_UNREADABLE = auto()
    MODULE_UNCONFIRMED = auto()
    REDUCED_MODULE_UNCONFIRMED = auto()
    NO_STACK = auto()
    TEST_DOES_NOT_FAIL = auto()

    ONLY_ON_CARD = auto()
    NO_KERNEL_FAULTED = auto()
    LAUNCH_NOT_CAPTURED = auto()
    LAUNCH_NOT_WRITTEN = auto()
    FAULT_NOT_FOUND = auto()
    NO_FAULT_IN_INTERPRETER = auto()
    DOES_NOT_FAIL_ALONE = auto()
    CHECK_DID_NOT_FAIL_AGAIN = auto()
    HOST_CODE_KEPT = auto()
    MODULES_NOT_JOINED = auto()
    NO_TORCH_SCRIPT = auto()
    NO_TWO_LAUNCHES = auto()


@dataclass(frozen=True)
class Omission:
    reason: Reason
    detail: str = ""
