"""Takes any reduction from its start, through the search, to a confirmed result."""

import contextlib
import time
from dataclasses import replace
from typing import Generic, Protocol

from trimton.model.errors import TrimtonError
from trimton.model.observation import Code, Purpose
from trimton.model.records import Draft, Reason, Searched
from trimton.reduce.judge import TrialJudge
from trimton.reduce.reduction import F, Reduction
from trimton.reduce.resuming import schedules_of
from trimton.reduce.search import P, Search
from trimton.runner.job import Job
from trimton.runner.runner import Interrupted

OVERTIME_SECONDS = 60  # to start and to finish: a spent budget still gives a checked result
ANNOUNCE_SECONDS = 0.25
ANNOUNCE_SHARE = 0.02  # of the time, at most: a long script takes long to lay out


class Given(Protocol):
    """The user's input, which the main result must not outgrow."""

    def smaller_than(self, draft: Draft) -> Draft | None:
        """The input, where it is smaller and can stand for the draft."""

    def confirmed_in_place_of(self, draft: Draft) -> Draft | None:
        """Likewise, once it has failed in a fresh process. It records why either of the two is the result."""


def reduce(reduction: Reduction[P, F], job: Job, given: Given | None = None) -> None:
    _Driver(reduction, job, given if reduction.code is Code.MINIMIZED else None).run()


def overtime(job: Job) -> float:
    return OVERTIME_SECONDS + 2 * job.options.hang_seconds


class _Driver(Generic[P, F]):
    def __init__(self, reduction: Reduction[P, F], job: Job, given: Given | None) -> None:
        self._reduction = reduction
        self._given = given
        self._job = job
        self._search: Search[P] | None = None
        self._quiet_until = 0.0

    def run(self) -> None:
        reduction, runner = self._reduction, self._job.runner
        before = self._job.evidence.drafts.get(reduction.code)
        with runner.budget_moved_by(OVERTIME_SECONDS):
            start = reduction.start()
        if started := self._job.evidence.drafts.get(reduction.code):
            self._deliver(started)
        try:
            history = [] if start is None else self._shrink(start)
            with self._overtime():
                reduction.is_delivered = self._confirm(history)
        except (Interrupted, TrimtonError, OSError):
            if self._search:
                self._deliver(reduction.draft(reduction.finalist(self._search.current)))
            raise
        if history and before and not reduction.is_delivered:
            self._deliver(before)
            self._job.omit(Reason.UNCONFIRMED)

    def _shrink(self, start: P) -> list[P]:
        history = self._follow([start])
        while self._reduction.tighten(history[-1]):
            history = self._follow(history)
        return history

    def _follow(self, history: list[P]) -> list[P]:
        """From the last of `history` that is valid."""
        reduction, runner, finished = self._reduction, self._job.runner, False
        judge = TrialJudge(
            runner,
            reduction.trial,
            reduction.matches,
            reduction.learn,
            reduction.is_valid,
            reduction.repeats,
            reduction.admits,
        )
        self._search = search = Search(history[0], judge, self._on_win)
        with self._overtime():
            search.resume(history)
        for schedule in schedules_of(reduction, lambda: search.current, self._job, overtime(self._job)):
            finished = False
            with contextlib.suppress(Interrupted), runner.budget_moved_by(-reduction.seconds_kept_back()):
                search.run(schedule)
                finished = True
        self._job.evidence.add(Searched(reduction.code, finished, search.stats, search.broken_passes))
        with self._overtime():
            search.retreat_to_valid()
        return search.history

    def _confirm(self, history: list[P]) -> bool:
        reduction, job, last = self._reduction, self._job, None
        for finalist in reduction.finalists(history):
            self._deliver(draft := reduction.draft(finalist))
            self._search = None  # so that an interruption leaves this draft in place
            job.announce(reduction.confirming_step, "Confirming in fresh processes")
            same, runs = reduction.confirm(finalist)
            seen = job.count(Purpose.CONFIRM, reduction.code, reduction.original, same, runs)
            last = (finalist, replace(draft, confirmation=seen)) if same or reduction.keeps_unconfirmed else None
            if same:
                break
        if last:
            self._deliver(last[1])
            job.evidence.drafts[reduction.code] = self._conclude(*last)
        return last is not None

    def _conclude(self, finalist: F, draft: Draft) -> Draft:
        if self._given and (original := self._given.confirmed_in_place_of(draft)):
            self._job.evidence.drafts[self._reduction.code] = original
            self._reduction.give_way(finalist)
            return original
        return self._reduction.conclude(finalist, draft)

    def _on_win(self, program: P, pass_name: str) -> None:
        if (now := time.monotonic()) >= self._quiet_until or pass_name in ("resume", "backtrack"):
            self._deliver(self._reduction.draft(self._reduction.finalist(program)))
            self._quiet_until = now + max(ANNOUNCE_SECONDS, (time.monotonic() - now) / ANNOUNCE_SHARE)
            self._job.announce(self._reduction.step, self._reduction.progress(program, pass_name))

    def _deliver(self, draft: Draft) -> None:
        """As the best so far, for a run that ends early."""
        self._job.evidence.drafts[self._reduction.code] = (self._given and self._given.smaller_than(draft)) or draft

    def _overtime(self) -> contextlib.AbstractContextManager[None]:
        return self._job.runner.budget_moved_by(overtime(self._job))
