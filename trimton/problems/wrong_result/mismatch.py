"""Reduces a script whose kernel does what it says, and says the wrong thing."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from trimton.diagnosis.faults import is_failed_check
from trimton.model.records import Draft, Reason
from trimton.model.trial import PASSING_NAME, SCRIPT_NAME, Run, Trial
from trimton.problems.device import schedule
from trimton.problems.device.comparison import comparison_in
from trimton.problems.device.findings import ShrunkInputs
from trimton.problems.device.problem import DeviceProblem
from trimton.problems.device.reduction import DeviceReduction
from trimton.problems.wrong_result.sizes import Sizes
from trimton.reduce.python.formatting import formatted
from trimton.reduce.python.program import Program
from trimton.reduce.python.size import count_tokens
from trimton.reduce.python.start import whole_script
from trimton.reduce.reduction import CONFIRMATIONS
from trimton.reduce.search import Pass, Schedule
from trimton.runner import card_trials
from trimton.runner.runner import Interrupted

CUTTING_SECONDS = 40  # of processor time: each candidate is a whole script
SHORTEST_TRIAL_SECONDS = 0.2


class Mismatch(DeviceReduction):
    race_repeats, race_confirmations = 2, 6

    def __init__(self, run: Run, problem: DeviceProblem) -> None:
        super().__init__(problem)
        self._identity = self.identity(run)
        self._races = self.races(run)
        self._sizes = Sizes(run.facts.check.stack, keeps_repeats=self._races)
        self.repeats = self.race_repeats if self._races else 1
        self._values: object = None  # that a candidate must get wrong, once the inputs are settled
        self._nudge: object = None  # with which it must pass

    def start(self) -> Program | None:
        if self.job.options.unconfined:  # its sizes are all in host code
            self.job.omit(Reason.HOST_CODE_KEPT)
            return None
        if not (source := whole_script(self.problem.first.trial)):
            self.job.omit(Reason.MODULES_NOT_JOINED)
            return None
        self._start = self._shrunk = Program.parse(source)
        return self._start

    def schedules(self, current: Callable[[], Program]) -> Iterator[Schedule[Program]]:
        """Nearly any cut leaves a kernel wrong, so one is kept only if it is wrong by the very same values."""
        yield Schedule([], [[Pass(self._sizes.keep_one_case), Pass(self._sizes.shrink_sizes)]])
        self._shrunk = current()
        with contextlib.suppress(Interrupted):
            if self.matches(run := self.runner.run(self.trial(current()))) and (values := self.wrong_values(run)):
                self._nudge = next((key for key, _, _ in self._passing_nearby(current())), None)
                self._values = values
        if self._values:
            last = self.runner.trials + CUTTING_SECONDS / max(run.cpu_seconds, SHORTEST_TRIAL_SECONDS)
            yield schedule.for_mismatch(self._races, lambda: self.runner.trials < last)

    def wrong_values(self, run: Run) -> object:
        """`assert_close` tells them in its message. On a card a race gives others each time."""
        message = run.failure.message if run.failure and not self._races else ""
        return message if "Greatest absolute difference" in message else None

    def is_valid(self, program: Program) -> bool:
        return self._nudge is None or any(self._passing_nearby(program, self._nudge))

    def trial(self, program: Program) -> Trial:
        return replace(self.executed(program.text, explain_result="failure"), resident=True)

    def matches(self, run: Run) -> bool:
        is_same = self.fails(run) and self.identity(run) == self._identity
        return is_same and self._values in (None, self.wrong_values(run))

    def identity(self, run: Run) -> object:
        """Small inputs have failures of their own, such as a mean over nothing. Those show as other traits."""
        return comparison_in(run), run.facts.check.traits, run.facts.check.stack[-1:]

    def fails(self, run: Run) -> bool:
        return is_failed_check(run)

    def passes(self, program: Program) -> bool:
        run = self.runner.run(self.trial(program))
        return run.passed and run.facts.launched and not is_failed_check(run) and not run.facts.fault

    def races(self, run: Run) -> bool:
        return comparison_in(run).cause == "race"

    def files(self, program: Program) -> dict[str, str]:
        """Laying a script out may add commas and brackets."""
        neat = formatted(program.text, captured=False)
        return {SCRIPT_NAME: program.text if self.problem.is_outgrown_by(count_tokens(neat)) else neat}

    def confirm(self, finalist: Program) -> tuple[int, int]:
        trial = self.executed(self.files(finalist)[SCRIPT_NAME], keep_ttgir=self.problem.failure.kernel)
        count = self.race_confirmations if self._races else CONFIRMATIONS
        self.keep_module(runs := self.runner.run_fresh([trial] * count))
        return sum(map(self.fails, runs)), count

    def conclude(self, finalist: Program, draft: Draft) -> Draft:
        self.problem.adopt(self.executed(self.files(finalist)[SCRIPT_NAME]))
        self.problem.is_flaky |= self._races
        change, files = None, {}
        with contextlib.suppress(Interrupted):  # the result is worth more than its neighbour
            if not self.runner.is_in_overtime and (found := next(self._passing_nearby(finalist, self._nudge), None)):
                change, files = found[1], {PASSING_NAME: formatted(found[2].text, captured=False)}
        new = set(self._shrunk.text.splitlines()) - set(self._start.text.splitlines())
        lines = [line for line in finalist.text.splitlines() if line in new]
        self.job.evidence.add(
            ShrunkInputs(lines, change, is_cut=finalist.length < self._shrunk.length and bool(self._values))
        )
        return super().conclude(finalist, replace(draft, files={**draft.files, **files}))

    def give_way(self, _finalist: Program) -> None:
        self.problem.is_flaky |= self._races

    def _passing_nearby(self, program: Program, only: object = None) -> Iterator[tuple[object, str, Program]]:
        """A race may pass by luck, so it has no neighbour worth showing."""
        for change, edit in self._sizes.nudges(program) if not self._races else ():
            near = program.edited([edit]) if only in (None, edit.key) else None
            if near and self.passes(near):
                yield edit.key, change, near

    def executed(self, source: str, **details: Any) -> Trial:
        script = Trial.of_script(source, self.original.target, traced=False)
        return card_trials.executed(script, self.job.options, seed=0, **details)
