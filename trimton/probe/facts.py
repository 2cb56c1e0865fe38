"""What a trial writes down besides its failures. The probe writes it and the engine reads it, so both import this."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from .detections import Coverage, DetectedFault, Producer, WrongValues
from .launches import LaunchRecord, Origin
from .memory_use import MemoryUse
from .reports import CardFault, Difference, Examination, Explanation, FailedCheck, Interpreted, PassChange

_COLLECTED = ("launches", "other_targets", "passes_run", "generated_asserts", "overflows")


@dataclass(frozen=True)
class Output:
    """Some of what a launch writes to one buffer."""

    buffer: str
    elements: Sequence[int]
    values: Sequence[bool | int | float]
    relative: int | float  # the tolerances that rounding calls for
    absolute: int | float


@dataclass(frozen=True)
class Facts:
    ended: bool = False  # the action got to its end
    probe_error: str | None = None
    refused_write: str | None = None  # the path

    # Of a script.
    launched: bool = False
    compiled: bool = False  # some kernel went all the way through the compiler
    launches: Sequence[LaunchRecord] = ()  # those that the compiler came back from, in order
    other_targets: Sequence[str] = ()  # that it compiled for by its own choice, in place of the trial's
    generated_by: str | None = None  # the version of torch, where it generated a kernel
    passes_run: Sequence[str] = ()  # only when asked to leave one out
    exit_message: str | None = None
    overridden: bool = False  # the request's overrides or sources met a launch
    capture_error: str | None = None
    asks_for_interpreter: bool = False
    assumed_device: bool = False
    assumed_one_rank: bool = False
    lacked: Sequence[str] | None = None  # of the files that stayed behind
    overflows: Sequence[tuple[Origin, MemoryUse]] = field(default=(), repr=False)  # a first run's, of any launch
    fits_in: Mapping[str, int] | None = None  # what it needs of each memory, where it was stopped once that was known
    watched_seconds: float | None = None  # of processor time, in the step that the request watches

    # Of the simulated GPU.
    read_output: bool = False  # the script looked at what a kernel would have written
    steered_at: str | None = None  # the first line whose course such a value decided
    bad_values: str | None = None  # what the host says of values that a card would not have checked on the spot
    skipped: str | None = None  # a sentence on what was left out

    # Of a replay.
    refused: str | None = None  # why the module or its pipeline cannot be read; empty once it has been
    custom_form: str = field(default="", repr=False)
    generic_form: str = field(default="", repr=False)
    final_module: str = field(default="", repr=False)

    # Of a real GPU.
    no_gpu: str | None = None  # the version of a torch that cannot use it
    last_new_kernel: str | None = None
    fault: CardFault | None = None
    checked: bool = False  # an `assert_close` held
    check: FailedCheck = FailedCheck()  # noqa: RUF009 (it is frozen)
    too_large: bool = False  # a launch's tensors could not be kept
    ttgir: str = field(default="", repr=False)
    output_code: str = field(default="", repr=False)  # what `torch.compile` last generated
    generated_asserts: Sequence[tuple[str, Origin]] = ()  # the messages of those in Inductor's kernels
    pass_change: PassChange | None = field(default=None, repr=False)
    no_sanitizer: str | None = None
    sanitized_exit: int = 0

    # Of the interpreter.
    explanation: Explanation | None = None
    examinations: Sequence[Examination] = ()  # newest first
    interpreted: Interpreted | None = None
    outputs: Sequence[Output] = ()
    operations: Sequence[str] | None = None  # that the compiler kept
    widest_access: int | None = None
    writes_the_same: bool = False  # with the request's other block sizes
    compared: bool = False  # the GPU ran what the interpreter did

    # Of the checking interpreter.
    detected: DetectedFault | None = None
    wrong_values: WrongValues | None = None
    coverage: Coverage | None = None
    producer: Producer | None = None

    @property
    def compiled_kernels(self) -> set[str]:
        return {launch.origin.kernel for launch in self.launches if launch.compiled}

    @property
    def difference(self) -> Difference | None:
        return self.interpreted.difference if self.interpreted else None

    def stated(self) -> dict[str, Any]:
        """As JSON, without what is left at its default."""
        changed = {each.name for each in fields(self) if getattr(self, each.name) != each.default}
        return {name: value for name, value in asdict(self).items() if name in changed}


def exit_words(code: object) -> str:
    return f"status {int(code)}" if isinstance(code, int) else str(code)


def merged(statements: Iterable[Mapping[str, Any]]) -> dict[str, Any]:
    """A later statement wins, or adds to a collection."""
    values: dict[str, Any] = {}
    for statement in statements:
        for name, value in statement.items():
            if name in _COLLECTED:
                values.setdefault(name, []).extend(value)
            else:
                values[name] = value
    return values
