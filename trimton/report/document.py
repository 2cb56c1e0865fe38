"""result.json. The command, the store, the API and the workers all read and write it through this one model."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Annotated, Any, Self

from annotated_types import Interval, MaxLen

from trimton.masking.results import masked
from trimton.model.failure import SIGNATURE_VERSION, Blame, Failure, Kind
from trimton.model.result import ADDED, Bisection, Executed, Fit, Observed, Result, Stage, Status, Workaround
from trimton.model.stack import Stack
from trimton.model.tests import WrittenTest
from trimton.probe.launches import Origin
from trimton.probe.memory_use import MemoryUse
from trimton.report.owner import Owner, likely_owner

if TYPE_CHECKING:
    from pydantic import TypeAdapter

SCHEMA = 1

# Bounds hold for what is read, which may come from a process that has handled a stranger's code.
Count = Annotated[int, Interval(ge=0, lt=2**53)]
Seconds = Annotated[float, Interval(ge=0, lt=2**53)]
Label = Annotated[str, MaxLen(500)]  # indexed, and Postgres caps the size of an index entry


@dataclass(frozen=True, kw_only=True)
class ResultEnvironment:
    triton: Label | None
    target: Label | None
    simulated: bool
    executed: Executed | None = field(default=None, metadata=ADDED)
    trusted: bool | None = field(default=None, metadata=ADDED)
    assumptions: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class RecordedFailure:
    """Its words are masked. Its signature is that of the failure as it happened."""

    kind: Kind
    stage: Label | None
    pass_name: Label | None = field(metadata={"alias": "pass"})
    function: str | None
    kernel: str | None
    blame: Blame | None
    message: str
    essence: str
    signature: Label
    signature_version: Count
    origin: Origin | None = field(default=None, metadata=ADDED)
    nested_pass: Label | None = field(default=None, metadata=ADDED)

    @classmethod
    def of(cls, shown: Failure, found: Failure) -> Self:
        return cls(
            **{name: getattr(shown, name) for name in (*_FAILURE_FIELDS, "kernel")},
            signature=found.signature,
            signature_version=SIGNATURE_VERSION,
        )

    def to_failure(self) -> Failure:
        return Failure(**{name: getattr(self, name) for name in _FAILURE_FIELDS})


_FAILURE_FIELDS = ("kind", "stage", "pass_name", "function", "blame", "message", "essence", "origin", "nested_pass")


@dataclass(frozen=True)
class Size:
    """In Python tokens. For MLIR input, in its tokens."""

    before: Count | None
    after: Count | None


@dataclass(frozen=True)
class Stats:
    trials: Count
    seconds: Seconds
    finished: bool
    stages: Mapping[Stage, Seconds] = field(default_factory=dict, metadata={"exclude_if": lambda value: not value})


@dataclass(frozen=True)
class Confirmation:
    """The result failed the `same` way in so many of `runs` fresh processes, and compiles on `control`."""

    same: Count
    runs: Count
    control: str | None


@dataclass(frozen=True)
class ResultDocument:
    schema: Count
    status: Status
    summary: str
    environment: ResultEnvironment
    failure: RecordedFailure | None
    owner: Owner | None
    other_failures: tuple[RecordedFailure, ...]
    size: Size
    stats: Stats
    confirmation: Confirmation
    bisection: Bisection
    workarounds: tuple[Workaround, ...]
    notes: tuple[str, ...]
    origin: Origin | None = field(default=None, metadata=ADDED)
    stack: Stack | None = field(default=None, metadata=ADDED)
    memory: MemoryUse | None = field(default=None, metadata=ADDED)
    nearest_fit: Fit | None = field(default=None, metadata=ADDED)
    tests: tuple[WrittenTest, ...] = field(default=(), metadata=ADDED)
    trouble: str | None = field(default=None, metadata=ADDED)
    observations: tuple[Observed, ...] = field(default=(), metadata=ADDED)

    @classmethod
    def read(cls, data: object) -> "ResultDocument":
        """From parsed JSON. Raises ValueError, and ignores the fields that a later release adds."""
        return _adapter().validate_python(data)

    def to_json(self) -> dict[str, Any]:
        return dict(_adapter().dump_python(self, by_alias=True))

    @classmethod
    def of(cls, found: Result) -> Self:
        result = masked(found)
        return cls(
            schema=SCHEMA,
            status=result.status,
            summary=result.summary,
            environment=ResultEnvironment(
                triton=result.triton,
                target=result.target,
                simulated=result.simulated,
                executed=result.executed,
                trusted=result.trusted,
                assumptions=result.assumptions,
            ),
            failure=RecordedFailure.of(result.failure, found.failure) if result.failure and found.failure else None,
            owner=_owner(result.failure, result.origin),
            other_failures=tuple(map(RecordedFailure.of, result.other_failures, found.other_failures)),
            size=Size(result.size_before, result.size_after),
            stats=Stats(result.trials, round(result.seconds, 2), result.finished, result.stages),
            confirmation=Confirmation(result.confirmed, result.confirmation_runs, result.control),
            bisection=result.bisection,
            workarounds=result.workarounds,
            notes=result.notes,
            origin=result.origin,
            stack=result.stack,
            memory=result.memory,
            nearest_fit=result.nearest_fit,
            tests=result.tests,
            trouble=result.trouble,
            observations=result.observations,
        )

    def to_result(self, artifacts: Mapping[str, str]) -> Result:
        """As the renderers take it."""
        failure = self.failure.to_failure() if self.failure else None
        # Only the owner records that a trivial kernel failed.
        if failure and self.owner is Owner.INSTALLATION and _owner(failure) is not self.owner:
            failure = replace(failure, of_any_kernel=True)
        return Result(
            self.status,
            self.summary,
            self.environment.triton,
            self.environment.target,
            self.environment.simulated,
            is_interpreted=self.environment.executed is Executed.INTERPRETER,
            failure=failure,
            other_failures=tuple(other.to_failure() for other in self.other_failures),
            origin=self.origin,
            stack=self.stack,
            memory=self.memory,
            nearest_fit=self.nearest_fit,
            tests=self.tests,
            trouble=self.trouble,
            observations=self.observations,
            artifacts=artifacts,
            size_before=self.size.before,
            size_after=self.size.after,
            trials=self.stats.trials,
            seconds=self.stats.seconds,
            stages=self.stats.stages,
            finished=self.stats.finished,
            confirmed=self.confirmation.same,
            confirmation_runs=self.confirmation.runs,
            control=self.confirmation.control,
            bisection=self.bisection,
            workarounds=self.workarounds,
            assumptions=self.environment.assumptions,
            notes=self.notes,
            trusted=self.environment.trusted is not False,
        )


def _owner(failure: Failure | None, origin: Origin | None = None) -> Owner | None:
    return owner[0] if failure and (owner := likely_owner(failure, origin)) else None


@functools.cache
def _adapter() -> "TypeAdapter[ResultDocument]":
    from pydantic import TypeAdapter  # not at the top, where it would slow the start of every command

    return TypeAdapter(ResultDocument)
