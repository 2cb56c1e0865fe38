"""What the engine asks of one trial. It crosses to the probe as JSON, so both import this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from .reports import BadOperation

STAND_IN = "# Trimton left out what IPython sets here."  # ends such a line of a notebook
FLEX_ATTENTION = "flex_attention"  # as a key of `overrides`, it stands for `kernel_options`
# As the stage of `stop_after`, both end a kernel that is too large at once. The second also ends one that fits.
LOAD, ALLOCATION = "load", "allocation"


@dataclass(frozen=True)
class FaultQuery:
    """Which launch faulted on the GPU, and how."""

    kernel: str
    number: int | None  # among its launches
    programs: Sequence[Sequence[int]]  # where the GPU says that it happened
    symptom: str  # crash, overrun, misaligned, assert or loop
    also_check: str | None

    def fits(self, fault: BadOperation) -> bool:
        if self.symptom in ("assert", "loop"):
            return fault.operation == self.symptom
        if self.symptom == "misaligned":
            return fault.is_misaligned
        return fault.overrun > 0 or (self.symptom == "overrun" and fault.is_misaligned)


@dataclass(frozen=True)
class WriteQuery:
    """Which program first wrote a bad value, and from which element a later launch loaded it."""

    kernel: str
    program: Sequence[int]
    value: int
    element: int


@dataclass(frozen=True)
class Request:
    """The fields that `Trial` has too are explained there."""

    target: dict[str, Any]
    id: int = 0
    action: str = "script"
    files: Mapping[str, str] = field(default_factory=dict)  # in Base64
    entry: str = ""
    home: str | None = None  # the folder that the script lives in
    path: Sequence[str] = ()  # where to find Triton, for a server that has not imported it
    switches: Mapping[str, str] = field(default_factory=dict)
    rights: Mapping[str, bool] = field(default_factory=dict)
    limits: Mapping[str, float] = field(default_factory=dict)
    real: bool = False
    resident: bool = False
    traced: bool = True
    capture: bool = False
    types: bool = False
    keep_module: bool = False
    stop_after: Mapping[str, Any] | None = None

    keep_whole_stage: bool = False  # keep the input of the failing stage, and not of its step
    watch_seconds: float | None = None  # the step that `stop_after` names is timed, and hangs after so long
    spare_jobs: int = 0  # that may compile an autotuner's configs ahead of the script
    stack: bool = False  # record the return addresses of a crash in the compiler
    leave_out: str | None = None  # a pass. An empty name leaves none out, and lists those that run
    unrelated_variables: Sequence[str] = ()  # of the user's shell
    records_launches: bool = False  # each that compiles is kept as a script

    # For a workaround.
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by kernel; None drops an option
    blocks: Sequence[Sequence[Any]] = ()  # each a kernel, its block's name, a size, and what that size is changed to
    sources: Mapping[str, str] = field(default_factory=dict)  # what is compiled in the place of a kernel's own
    unset_switches: Sequence[str] = ()
    preamble: str = ""  # runs before the program
    resized: Mapping[str, int] = field(default_factory=dict)  # blocks, for the interpreter to compare

    # For a replay.
    passes: Sequence[str] = ()
    stage: str = ""  # that the passes belong to
    resume: str | None = None  # the stage from which the rest of the compiler follows them, if it does
    only_print: bool = False
    print_result: bool = False

    # For a real GPU, and the interpreter.
    runner: str = "script"  # the action that runs the program
    seed: int | None = None
    shows_pass: str | None = None  # keep its input and output, the last time that they differ
    keep_ttgir: str | None = None  # of this kernel
    explain_fault: dict[str, Any] | None = None  # a `FaultQuery`
    find_write: dict[str, Any] | None = None  # a `WriteQuery`
    explain_result: str | None = None  # "failure" or "always"
    interprets: bool = False  # each launch gets its outputs from the interpreter, and not from the GPU
    explain_seconds: float = 0
    also_check: str | None = None
    hazards: Sequence[str] | None = None  # that a candidate may have
    neighbour: str | None = None  # a script that must pass
    traces: bool = False  # look for what makes a result wrong
    fitting_kernels: Sequence[str] | None = ()  # that are known to compile, so that TTIR is enough; None is all

    def watches(self, stage: str | None, pass_name: str | None) -> bool:
        step = self.stop_after or {}
        return self.watch_seconds is not None and (stage, pass_name) == (step.get("stage"), step.get("pass"))
