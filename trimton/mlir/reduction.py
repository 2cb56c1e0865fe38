"""Runs the search on a reproducer."""

import contextlib
from collections.abc import Callable
from dataclasses import replace

from packaging.version import Version

from trimton.mlir.program import Program
from trimton.mlir.replayer import Replayer
from trimton.mlir.reproducer import Reproducer
from trimton.mlir.schedule import SCHEDULE
from trimton.oracle.control import Control
from trimton.oracle.lab import Interrupted
from trimton.oracle.releases import cached_releases
from trimton.oracle.trial import Trial
from trimton.reduce.judge import TrialJudge
from trimton.reduce.search import Search

BISECTION_SHARE = 0.5  # of the time that is left


class Reduction:
    def __init__(self, start: Reproducer, replayer: Replayer, on_win: Callable[[Reproducer, int], None]) -> None:
        """`on_win` is given each smaller reproducer, and its count of operations. Raises ValueError where the
        compiler prints something that cannot be read."""
        self.control: Control | None = None
        self.finished = False
        self._start = start
        self._replayer = replayer
        self._lab = replayer.lab
        program = Program.of(replayer.printed(start, "generic"), start.passes)
        judge = TrialJudge(self._lab, replayer.finding.failure, self._trial, is_valid=self._passes_on_control)
        self._search = Search(program, judge, lambda won, _pass: on_win(self._reproducer(won), won.operation_count))

    def run(self) -> None:
        kept_back = BISECTION_SHARE * max(self._lab.seconds_left, 0) if self._lab.options.bisect else 0
        with contextlib.suppress(Interrupted), self._lab.budget_moved_by(-kept_back):
            self.control = self._find_control()
            self._search.run(SCHEDULE)
            self.finished = True

    def results(self) -> list[Reproducer]:
        """In the usual form, and then in the generic one: not every operation reads back what it prints."""
        self._search.retreat_to_valid()
        generic = self._reproducer(self._search.current)
        return [replace(generic, module=self._replayer.printed(generic, form)) for form in ("custom", "generic")]

    def _find_control(self) -> Control | None:
        """A module is laid out for one target, so only another release can show that it is still a fair input."""
        own = Version(self._lab.release)
        later = [release for release in cached_releases() if Version(release) > own]
        earlier = [release for release in cached_releases() if Version(release) < own]
        releases = dict.fromkeys([*later[:2], *later[-1:], *earlier[-1:]])
        controls = (Control(release, self._replayer.finding.target) for release in releases)
        trial = self._replayer.trial(self._start)
        return next((control for control in controls if self._lab.run(control.hosting(trial)).compiled), None)

    def _passes_on_control(self, program: Program) -> bool:
        return not self.control or self._lab.run(self.control.hosting(self._trial(program))).compiled

    def _trial(self, program: Program) -> Trial:
        return self._replayer.trial(self._reproducer(program))

    def _reproducer(self, program: Program) -> Reproducer:
        return replace(self._start, module=program.module, passes=program.passes)
