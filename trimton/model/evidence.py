"""All that a run has found out. It gives the best result so far at any moment, so an early end loses nothing."""

from dataclasses import dataclass, field
from typing import TypeVar

from trimton.model.case import Case
from trimton.model.failure import Failure
from trimton.model.observation import Code, Observation, Purpose
from trimton.model.records import Diagnosis, Draft
from trimton.model.result import Stage
from trimton.model.resumption import Resumed, Resuming

R = TypeVar("R")


@dataclass
class Evidence:
    case: Case
    records: list[object] = field(default_factory=list)  # in order. Nothing is taken out
    drafts: dict[Code, Draft] = field(default_factory=dict)
    trials: int = 0
    seconds: float = 0
    stages: dict[Stage, float] = field(default_factory=dict)
    is_complete: bool = False  # every stage has had its turn

    def add(self, *records: object) -> None:
        self.records += records

    def all(self, kind: type[R]) -> list[R]:
        return [record for record in self.records if isinstance(record, kind)]

    def last(self, kind: type[R]) -> R | None:
        return next(reversed(self.all(kind)), None)

    def observed(self, purpose: Purpose, code: Code | None = None) -> list[Observation]:
        return [each for each in self.all(Observation) if each.purpose is purpose and code in (None, each.code)]

    @property
    def is_behind_earlier_run(self) -> bool:
        """Then its result must not take the place of that run's, or a second interruption would lose the better one."""
        if self.is_complete or not self.last(Resuming):
            return False
        return not self.last(Resumed) and not self.observed(Purpose.CONFIRM)

    @property
    def failure(self) -> Failure | None:
        diagnosis = self.last(Diagnosis)
        return diagnosis.failure if diagnosis else None
