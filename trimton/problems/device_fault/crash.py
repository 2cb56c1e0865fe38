"""Reduces a crash. Each real one costs a context, so the interpreter judges, and the GPU has the last word."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from trimton.diagnosis.faults import fault_in
from trimton.model.failure import Blame, Failure, Kind
from trimton.model.records import Draft, Reason
from trimton.model.trial import PASSING_NAME, SCRIPT_NAME, Run, Trial
from trimton.probe.reports import BadOperation, IsolatedProgram
from trimton.problems.device import schedule
from trimton.problems.device.findings import Crashing, FaultingOperation, NearbyLaunch
from trimton.problems.device.isolated import Isolated, last_run, learn, waiting
from trimton.problems.device.neighbours import Neighbour, near_fault
from trimton.problems.device.problem import DeviceProblem
from trimton.problems.device.reduction import DeviceReduction
from trimton.problems.device_fault.pin import OVERFLOW, Pin
from trimton.reduce.driver import overtime
from trimton.reduce.python.program import Program
from trimton.reduce.reduction import CONFIRMATIONS
from trimton.reduce.search import Schedule
from trimton.runner import card_trials

_ALSO_CHECK = {Kind.MISALIGNED: "promises", Kind.KERNEL_HANG: "endless loops"}


def also_check(failure: Failure) -> str | None:
    return "overflow" if "overflow detected" in failure.essence else _ALSO_CHECK.get(failure.kind)


class Crash(DeviceReduction):
    rehearses = "rehearse"  # the action that judges a candidate

    def __init__(self, fault: BadOperation, program: IsolatedProgram, problem: DeviceProblem) -> None:
        super().__init__(problem)
        self._failure = problem.failure
        self._isolated = Isolated.read(program, problem.original.target)
        self._fault = fault
        self._hangs = self._failure.kind is Kind.KERNEL_HANG
        self._asks_card = False
        self._neighbour: Neighbour | None = None
        self._sanitizes = self._failure.kind is Kind.SANITIZER

    def start(self) -> Program | None:
        run = self.runner.run(self.trial(self._isolated.start))
        # A small overrun faults only where it happens to leave the allocator's block.
        self._sanitizes |= not self.crashes(self._isolated.start)
        if run.facts.operations is None or (self._hangs and self._sanitizes):
            self.job.omit(Reason.DOES_NOT_FAIL_ALONE)
            return None
        self.note_fault()
        self.problem.stand_for_command(self.delivered(self._isolated.start))
        self.problem.count_outside_kernel(self._isolated.start.text)
        self._start = learn(self._isolated.start, run)
        self._pin = Pin(self._fault, last_run(self._start))
        self._neighbour = self._choose_neighbour(self._start)
        return self._start

    def note_fault(self) -> None:
        self.problem.blame(Blame.KERNEL)
        self.job.evidence.add(FaultingOperation(self._fault))

    def schedules(self, _current: Callable[[], Program]) -> Iterator[Schedule[Program]]:
        # Deleting a loop's step makes a hang of the reducer's own, which only a neighbour would show.
        yield schedule.for_fault(self._isolated.data) if self._neighbour or not self._hangs else Schedule([], [])

    def _choose_neighbour(self, start: Program) -> Neighbour | None:
        """One that passes by no longer reaching the faulting buffer says less, so it comes last."""
        faults = [self._fault, *last_run(start).faults]
        options = [(neighbour, near) for neighbour in near_fault(start, faults) if (near := neighbour.of(start))]
        runs = self.runner.run_all(self.rehearsal(near) for _, near in options)
        passing = [
            (not report.extents.get(self._fault.subject, 1), position)
            for position, run in enumerate(runs)
            if (report := run.facts.interpreted) and not report.faults and not report.error
        ]
        return options[min(passing)[1]][0] if passing else None

    def trial(self, program: Program) -> Trial:
        return self.rehearsal(program, self._near(program))

    def rehearsal(self, program: Program, near: Program | None = None) -> Trial:
        script = self._isolated.trial(program.text, near.text if near else None)
        checks = "long loops" if self._hangs else also_check(self._failure)
        trial = card_trials.rehearsed(script, False, also_check=checks, neighbour=near and PASSING_NAME)
        return replace(trial, action=self.rehearses)

    def _near(self, program: Program) -> Program | None:
        """A candidate that has lost what the neighbour changes is its own neighbour, and so is refused."""
        return (self._neighbour.of(program) or program) if self._neighbour else None

    def matches(self, run: Run) -> bool:
        return self._pin.holds(run)

    def learn(self, program: Program, run: Run) -> Program:
        return learn(program, run)

    def is_valid(self, program: Program) -> bool:
        return not self._asks_card or self.crashes(program)

    def tighten(self, program: Program) -> bool:
        with self.runner.budget_moved_by(overtime(self.job)):
            is_lost = not self._asks_card and not self.crashes(program)
        self._asks_card |= is_lost
        return is_lost

    def crashes(self, program: Program) -> bool:
        """The sanitizer is too slow for checkpoints, and checks the same bounds as the interpreter."""
        return self._sanitizes or self.is_same(self.runner.run(self.delivered(program)))

    def files(self, program: Program) -> dict[str, str]:
        near = self._near(program)
        return self._isolated.files({SCRIPT_NAME: waiting(program), **({PASSING_NAME: waiting(near)} if near else {})})

    def findings(self, program: Program) -> list[object]:
        stands_in = self._sanitizes and self._failure.kind is not Kind.SANITIZER
        return [Crashing(OVERFLOW in last_run(program).hazards, self._sanitizes, stands_in)]

    def confirm(self, program: Program) -> tuple[int, int]:
        near = self._near(program)
        asked = [self.delivered(each) for each in (*[program] * CONFIRMATIONS, *([near] if near else []))]
        runs = self.run_afresh(asked, program)
        neighbour_passes = all(map(self.passes, runs[CONFIRMATIONS:]))
        return sum(map(self.is_same, runs[:CONFIRMATIONS])) * neighbour_passes, CONFIRMATIONS

    def run_afresh(self, trials: list[Trial], program: Program) -> list[Run]:
        if self._sanitizes:  # which starts an interpreter of its own, and keeps no module
            *runs, plain = self.runner.run_all([*trials, self._executed(self._isolated.trial(waiting(program)))])
            self.keep_module([plain])
        else:
            self.keep_module(runs := self.runner.run_fresh(trials))
        return runs

    def passes(self, run: Run) -> bool:
        return run.passed and not fault_in(run)

    def conclude(self, program: Program, draft: Draft) -> Draft:
        draft = super().conclude(program, draft)
        self.job.evidence.add(NearbyLaunch(self._neighbour.change if self._neighbour else None))
        self.problem.adopt(self.delivered(program))
        self.problem.adopt_launch(self._start.text, lambda text: self.delivered(Program.parse(text, captured=True)))
        return draft

    def delivered(self, program: Program) -> Trial:
        return self.as_delivered(self._isolated.trial(waiting(program)))

    def as_delivered(self, script: Trial) -> Trial:
        return card_trials.sanitized(script, self.runner.options) if self._sanitizes else self._executed(script)

    def _executed(self, script: Trial) -> Trial:
        return card_trials.executed(replace(script, traced=False), self.runner.options, keep_ttgir=self._failure.kernel)

    def is_same(self, run: Run) -> bool:
        if not (fault := fault_in(run)):
            return False
        if self._sanitizes and self._failure.kind is not Kind.SANITIZER:
            return fault.failure.kernel == self._failure.kernel
        return fault.failure.signature == self._failure.signature


class DetectedCrash(Crash):
    """One that the checking interpreter found, which then judges its candidates too."""

    rehearses = "rehearse_ttir"

    def note_fault(self) -> None:
        self.problem.blame(Blame.KERNEL)
