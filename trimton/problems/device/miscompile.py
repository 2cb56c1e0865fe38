"""Reduces a program on which the GPU and the interpreter disagree."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from trimton.diagnosis.faults import is_failed_check
from trimton.model.failure import Blame
from trimton.model.records import Draft
from trimton.model.trial import SCRIPT_NAME, Run, Trial
from trimton.probe import reports
from trimton.problems.device import schedule
from trimton.problems.device.buffers import buffer_behind
from trimton.problems.device.divergence import WITNESS, witnesses
from trimton.problems.device.findings import Difference, FirstDifference, Hazards, NearbyLaunch
from trimton.problems.device.isolated import Isolated, last_run, learn
from trimton.problems.device.neighbours import Neighbour, near_difference
from trimton.problems.device.problem import DeviceProblem
from trimton.problems.device.reduction import DeviceReduction
from trimton.reduce.python.formatting import formatted
from trimton.reduce.python.program import Program
from trimton.reduce.reduction import CONFIRMATIONS
from trimton.reduce.search import Schedule
from trimton.runner import card_trials
from trimton.runner.runner import Interrupted


class Miscompile(DeviceReduction):
    def __init__(self, record: reports.IsolatedProgram, problem: DeviceProblem) -> None:
        super().__init__(problem)
        self._isolated = Isolated.read(record, problem.original.target)
        self._hazards: Sequence[str] | None = None  # a candidate may have no new reason to differ
        self._neighbours: list[Neighbour] = []
        self._passing: dict[str, Neighbour] = {}

    def start(self) -> Program | None:
        """None where the program does not differ on its own, with no other to race with it."""
        options = list(dict.fromkeys((self._isolated.start, self._isolated.start_among_ones)))
        runs = zip(options, self.runner.run_all(map(self.trial, options)), strict=True)
        if not (found := next((pair for pair in runs if self.matches(pair[1])), None)):
            return None
        self._start = learn(*found)
        self.problem.stand_for_command(self._delivered(self._start))
        self.problem.count_outside_kernel(self.files(self._start)[SCRIPT_NAME])
        self._hazards = last_run(self._start).hazards
        self._neighbours = self._that_pass(list(near_difference(self._start)), self._start)
        return self._start

    def schedules(self, _current: Callable[[], Program]) -> Iterator[Schedule[Program]]:
        yield schedule.for_difference(self._isolated.data)

    def conclude(self, finalist: Program, draft: Draft) -> Draft:
        draft, passing = super().conclude(finalist, draft), self._passing.get(finalist.text)
        self.problem.adopt(self._delivered(finalist))
        self._explain(finalist, NearbyLaunch(passing.change if passing else None))
        return draft

    def give_way(self, finalist: Program) -> None:
        self.job.evidence.add(*(each for each in self.findings(self._start) if isinstance(each, Difference)))
        self._explain(finalist)

    def _explain(self, finalist: Program, *findings: object) -> None:
        hazards = last_run(finalist).hazards
        self.job.evidence.add(Hazards(hazards), *findings)
        self.problem.blame(None if hazards else Blame.COMPILER)
        self.problem.adopt_launch(self._start.text, self._variation)
        with contextlib.suppress(Interrupted):  # the result is worth more
            self._find_first_difference()

    def _find_first_difference(self) -> None:
        """Storing a value may change how it is compiled, so an earlier one that differs can go unseen."""
        options = list(witnesses(self._start)) if last_run(self._start).difference else []
        trials = (card_trials.rehearsed(self._isolated.trial(each.text), True) for _, each in options)
        for (statement, _), run in zip(options, self.runner.run_all(trials), strict=True):
            if (found := run.facts.difference) and found.subject == WITNESS:
                self.job.evidence.add(FirstDifference(statement, found))
                return
        if (stored := last_run(self._start).difference) and stored.line:
            self.job.evidence.add(FirstDifference(stored.line, stored))

    def _variation(self, source: str) -> Trial:
        """In a process of its own, because a resident would keep the switches that it is tried with."""
        return replace(self.trial(Program.parse(source, captured=True)), resident=False)

    def trial(self, program: Program) -> Trial:
        return card_trials.rehearsed(self._isolated.trial(program.text), True, hazards=self._hazards)

    def matches(self, run: Run) -> bool:
        return run.passed and bool(run.facts.difference)

    def learn(self, program: Program, run: Run) -> Program:
        return learn(program, run)

    def is_valid(self, program: Program) -> bool:
        """What differs everywhere is more likely a quirk of the interpreter than the reporter's bug."""
        if passing := self._that_pass(self._neighbours, program):
            self._passing[program.text] = passing[0]
        return bool(passing) or not self._neighbours

    def _that_pass(self, neighbours: list[Neighbour], program: Program) -> list[Neighbour]:
        options = [(neighbour, near) for neighbour in neighbours if (near := neighbour.of(program))]
        runs = self.runner.run_all(self.trial(near) for _, near in options)
        return [
            option[0]
            for option, run in zip(options, runs, strict=True)
            if run.facts.compared and not run.facts.difference
        ]

    def files(self, program: Program) -> dict[str, str]:
        return self._isolated.files({SCRIPT_NAME: checking(program, _difference(program))})

    def findings(self, program: Program) -> list[object]:
        return [Difference(_difference(program))]

    def confirm(self, program: Program) -> tuple[int, int]:
        self.keep_module(runs := self.runner.run_fresh([self._delivered(program)] * CONFIRMATIONS))
        return sum(map(self.is_shown_by, runs)), CONFIRMATIONS

    def is_shown_by(self, delivered: Run) -> bool:
        return is_failed_check(delivered)

    def _delivered(self, program: Program) -> Trial:
        script = self._isolated.trial(self.files(program)[SCRIPT_NAME])
        return card_trials.executed(script, self.runner.options, keep_ttgir=self.problem.failure.kernel)


def _difference(program: Program) -> reports.Difference:
    found = last_run(program).difference
    assert found
    return found


def checking(program: Program, difference: reports.Difference) -> str:
    """As a script that compares one element with what the interpreter computed."""
    buffer, element = buffer_behind(program, difference.subject), difference.element
    name, expected = buffer.name if buffer else difference.subject, difference.expected
    value = f"{expected:.6g}" if isinstance(expected, float) else expected
    literal = f'float("{value}")' if value in ("nan", "inf", "-inf") else value
    check = (
        f"actual = {name}[{element}:{element + 1}]\ntorch.testing.assert_close(actual, actual.new_tensor([{literal}]), "
        f"rtol={difference.relative}, atol={difference.absolute})\n"
    )
    return formatted(program.text, captured=True) + formatted(check, captured=False)
