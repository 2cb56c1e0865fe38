"""One run of some code on some release and target, and what was seen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from trimton.model.change import Config
from trimton.model.failure import Failure
from trimton.model.targets import Target
from trimton.model.trouble import Trouble
from trimton.probe.facts import Facts
from trimton.probe.generation import Generation
from trimton.probe.launches import Origin

SCRIPT_NAME = "minimized.py"
TORCH_SCRIPT_NAME = "minimized_torch.py"
TWO_LAUNCHES_NAME = "two_launches.py"
TWO_LAUNCHES_DATA = "two_launches.json"
PASSING_NAME = "passing.py"
INTERPRET = "interpret"  # the action that executes launches in the checking interpreter
REPLAY = "replay"  # the action that runs MLIR


@dataclass(frozen=True)
class Position:
    """A step of compilation."""

    stage: str
    pass_name: str | None
    index: int  # within the stage


@dataclass(frozen=True)
class Trial:
    files: Mapping[str, bytes]
    entry: str
    target: Target
    action: str = "script"  # a key of the probe's ACTIONS
    release: str | None = None  # None is the case's own
    switches: Mapping[str, str] = field(default_factory=dict)
    host_code: bool = True  # False for a launch as Trimton writes it, which needs no copy of the files to write to
    real: bool = False  # on this machine's GPU, whatever `target` says
    resident: bool = False  # may share its process, and so any CUDA context, with others of its kind
    traced: bool = True  # run passes one at a time, so that the failing one is known
    capture: bool = False  # write the failing launch out as a script
    keep_module: bool = False  # keep the input of the failing step
    types: bool = False  # record the type of every expression
    stop_after: Position | None = None  # a compilation that gets past this step passes at once
    hang_seconds: float | None = None  # None is the run's own limit, here and below
    host_seconds: float | None = None
    details: Mapping[str, Any] = field(default_factory=dict)  # further fields of the probe's `Request`

    @classmethod
    def of_script(cls, source: str, target: Target, **settings: Any) -> "Trial":
        return cls({SCRIPT_NAME: source.encode()}, SCRIPT_NAME, target, **settings)

    @property
    def source(self) -> str:
        return self.files[self.entry].decode()


@dataclass(frozen=True)
class Module:
    """MLIR as it stood before the failing step."""

    text: str
    passes: tuple[str, ...]  # with their options: those that lead from `text` to the failure, the failing one included
    lowered: str | None = None  # the LLVM IR or PTX that the failing step read
    command: str | None = None  # by which ptxas was called


@dataclass(frozen=True)
class Crash:
    signal: str
    addresses: tuple[int, ...]  # of the calls that led to it, innermost first, as offsets into Triton's library


@dataclass(frozen=True)
class Incident:
    failure: Failure
    position: Position | None = None  # None outside the compiler
    launch: str | None = None  # the failing launch as a standalone script
    module: Module | None = None
    calls: tuple[str, ...] = ()  # statements that each go straight to a function on a host error's stack
    origin: Origin | None = None
    was_caught: bool = False  # by the script, which went on
    generation: Generation | None = field(default=None, repr=False)  # of a kernel that Inductor wrote
    target: str | None = None  # of the failing compilation, where the script chose another than the trial's
    crash: Crash | None = None  # only where the trial asked for its stack
    configs: tuple[Config, ...] = ()  # of the autotuner that made the launch


@dataclass(frozen=True)
class RecordedLaunch:
    script: str
    origin: Origin  # which the script, once it is run alone, no longer shows
    failure: Failure | None = None
    configs: tuple[Config, ...] = ()


@dataclass(frozen=True)
class Run:
    """What the probe saw of a trial, before anyone has judged it."""

    incidents: tuple[Incident, ...] = ()  # in order; a script has one at most, a test file one a test
    trouble: Trouble | None = None  # why nothing can be concluded
    gaps: tuple[Trouble, ...] = ()  # in the simulation; the run stands as far as it went
    left_out: tuple[Trouble, ...] = ()  # tests that could not run, where others did
    recorded: tuple[RecordedLaunch, ...] = field(default=(), repr=False)  # a command's, in order
    facts: Facts = Facts()  # noqa: RUF009 (it is frozen)
    types: Mapping[str, Any] = field(default_factory=dict, repr=False)
    output: str = field(default="", repr=False)
    cpu_seconds: float = 0

    @property
    def failure(self) -> Failure | None:
        return self.incidents[0].failure if self.incidents else None

    @property
    def passed(self) -> bool:
        return not self.incidents and self.trouble is None
