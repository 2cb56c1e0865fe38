"""The processor time of the one compiler step that a trial watches."""

from __future__ import annotations

import resource
import time

from .facts import Facts
from .journal import Journal
from .request import Request


class StepClock:
    def __init__(self, request: Request, journal: Journal) -> None:
        self._request = request
        self._journal = journal
        self._started: float | None = None
        self._longest = 0.0  # a pipeline may have the same pass several times

    def enter(self, stage: str | None, pass_name: str | None) -> None:
        self.stop()
        if self._request.watches(stage, pass_name):
            self._started = _processor_seconds()

    def stop(self) -> None:
        if self._started is not None:
            self._longest, self._started = max(self._longest, _processor_seconds() - self._started), None
            self._journal.note(Facts(watched_seconds=self._longest))


def _processor_seconds() -> float:
    """With that of ptxas and the linker."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
