"""Decides by trials whether candidates fail the same way."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass
from typing import Generic

from trimton.model.trial import Run, Trial
from trimton.reduce.search import P
from trimton.runner.runner import POLL_SECONDS, Runner


@dataclass(frozen=True)
class _Entry(Generic[P]):
    position: int
    program: P
    future: Future[Run]


class TrialJudge(Generic[P]):
    def __init__(
        self,
        runner: Runner,
        trial_of: Callable[[P], Trial],
        matches: Callable[[Run], bool],
        learn: Callable[[P, Run], P] = lambda program, _run: program,
        is_valid: Callable[[P], bool] = lambda _program: True,
        repeats: int = 1,
        admits: Callable[[P], bool] = lambda _program: True,
    ) -> None:
        """`learn` gives a winner what its trial found out. A flaky failure gets `repeats` runs to show twice."""
        self._runner = runner
        self._trial_of = trial_of
        self._learn = learn
        self._admits = admits
        self._is_valid = is_valid
        self._repeats = repeats
        self._matches = matches
        self._rejected: set[str] = set()
        self._validity: dict[str, bool] = {}

    def is_valid(self, program: P) -> bool:
        if program.text not in self._validity:
            self._validity[program.text] = self._is_valid(program)
        return self._validity[program.text]

    def first_failing(self, candidates: Iterator[P]) -> tuple[int, P] | None:
        unjudged = ((position, program) for position, program in enumerate(candidates) if self._is_open(program))
        window: deque[_Entry[P]] = deque()
        try:
            while self._fill(window, unjudged):
                if not window[0].future.done():
                    wait([e.future for e in window if not e.future.done()], POLL_SECONDS, FIRST_COMPLETED)
                    continue
                head = window.popleft()
                if (run := self._same_failure(head)) and self._admits(winner := self._learn(head.program, run)):
                    return head.position, winner
                self._rejected.add(head.program.text)
            return None
        finally:
            for entry in window:
                entry.future.cancel()

    def _is_open(self, program: P) -> bool:
        self._runner.check_time()
        return program.text not in self._rejected and self._validity.get(program.text, True)

    def _fill(self, window: deque[_Entry[P]], unjudged: Iterator[tuple[int, P]]) -> bool:
        """Keeps every job busy, unless a win is already waiting its turn. Says whether any trial is left."""
        self._runner.check_time()
        while sum(not entry.future.done() for entry in window) < self._runner.options.jobs:
            if any(entry.future.done() and self._matches(entry.future.result()) for entry in window):
                break
            if (following := next(unjudged, None)) is None:
                break
            position, program = following
            if all(entry.program.text != program.text for entry in window):
                window.append(_Entry(position, program, self._runner.submit(self._trial_of(program))))
        return bool(window)

    def _same_failure(self, entry: _Entry[P]) -> Run | None:
        runs = [self._runner.result(entry.future)]
        # A different failure is no miss of the flaky one, so it earns no repeats.
        if self._repeats > 1 and (runs[0].passed or self._matches(runs[0])):
            runs += self._runner.run_all([self._trial_of(entry.program)] * (self._repeats - 1))
        hits = list(filter(self._matches, runs))
        # Accepting a single hit would let the search drift toward programs that hardly ever fail.
        return hits[0] if len(hits) >= min(2, self._repeats) else None
