"""Reduces a crash together with the earlier launch that wrote its bad index or address."""

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from trimton.model.observation import NOT_SHOWN, PASSES, Code, Purpose
from trimton.model.progress import Step
from trimton.model.records import Draft, Reason
from trimton.model.trial import PASSING_NAME, SCRIPT_NAME, TWO_LAUNCHES_NAME, Run, Trial
from trimton.probe.detections import DetectedFault, LoadedValue, Writer
from trimton.probe.request import WriteQuery
from trimton.problems.device import schedule
from trimton.problems.device.buffers import buffers
from trimton.problems.device.findings import BothLaunches
from trimton.problems.device.isolated import Isolated, learn, waiting
from trimton.problems.device.neighbours import Neighbour, filled
from trimton.problems.device_fault.crash import Crash, also_check
from trimton.problems.device_fault.joining import joined
from trimton.problems.device_fault.pin import Pin
from trimton.problems.problem import Problem
from trimton.reduce.edit import Patch
from trimton.reduce.python.formatting import with_header
from trimton.reduce.python.program import Program
from trimton.reduce.python.size import count_tokens
from trimton.reduce.python.syntax import reads
from trimton.reduce.reduction import CONFIRMATIONS, Reduction
from trimton.reduce.search import Schedule
from trimton.reproduce.interpreter import interpreted
from trimton.reproduce.original import run_original
from trimton.runner import card_trials

SEARCH_SECONDS = 45  # after which what has been cut so far is confirmed
LEAST_SECONDS = 30  # of the budget, or it is not begun
MOST_NEIGHBOURS = 6


def two_launches(crash: Crash, detected: DetectedFault) -> Iterator[Reduction[Any, Any]]:
    """Where a kernel wrote the value. If that comes to nothing, it records why."""
    loaded, job = detected.loaded, crash.job
    if not (loaded and loaded.writer and loaded.writer.program and detected.isolated):
        return
    if not crash.is_delivered or (crash.problem.displaced and _is_in_input(loaded.writer, crash.problem)):
        return
    if loaded.writer.value != loaded.value:
        job.omit(Reason.NO_TWO_LAUNCHES, "the value is changed between them")
    elif job.runner.seconds_left < LEAST_SECONDS:
        job.omit(Reason.NO_TWO_LAUNCHES, "too little of the budget was left")
    else:
        yield (pair := TwoLaunches(crash, detected, loaded, loaded.writer))
        if not pair.is_delivered:
            job.omit(Reason.NO_TWO_LAUNCHES, pair.obstacle)


def _is_in_input(writer: Writer, problem: Problem) -> bool:
    """Then the input has both launches, and a larger script tells nothing more."""
    own = () if problem.job.case.command else problem.original.files.values()
    return any(f"def {writer.name}(".encode() in content for content in own)


def _first_launch(program: Program) -> list[ast.Expr]:
    calls = (each for each in program.tree.body[:-1] if isinstance(each, ast.Expr))
    return [each for each in calls if isinstance(each.value, ast.Call) and isinstance(each.value.func, ast.Subscript)]


def _leave_out_first(program: Program) -> list[Patch]:
    return [program.patch(each, "pass") for each in _first_launch(program)]


SECOND_ALONE = Neighbour("the first launch is left out", _leave_out_first)


class TwoLaunches(Reduction[Program, Program]):
    """The checking interpreter judges its candidates. Its result is run as the crash's own is."""

    code = Code.TWO_LAUNCHES

    def __init__(self, crash: Crash, detected: DetectedFault, loaded: LoadedValue, writer: Writer) -> None:
        self.original = crash.original
        self.obstacle = "no such script was seen to fail because of the first launch"
        self._crash, self._job, self._runner = crash, crash.job, crash.runner
        self._detected, self._loaded, self._writer = detected, loaded, writer
        self._neighbour = SECOND_ALONE

    def start(self) -> Program | None:
        job, writer, isolated = self._job, self._writer, self._detected.isolated
        assert writer.program and isolated
        job.announce(Step.REDUCE, f"Taking out the launch of {writer.name} that wrote the value")
        query = asdict(WriteQuery(writer.name, writer.program, writer.value, self._loaded.element))
        trial = interpreted(self._crash.problem.first.trial, job, traces=False, fitting_kernels=None, find_write=query)
        if not (producer := run_original(trial, job).facts.producer):
            self.obstacle = "the launch that wrote the value could not be taken out"
            return None
        for pair in joined(producer, Isolated.read(isolated, self.original.target), self._loaded):
            self._pair = pair
            if (report := (run := self._runner.run(self.trial(pair.start))).facts.interpreted) is None:
                continue
            self._pin = Pin(self._detected.fault, report)
            if self.matches(run):
                self._neighbour = self._choose_neighbour(pair.start)
                return learn(pair.start, run)
        return None

    def _choose_neighbour(self, start: Program) -> Neighbour:
        """An input with which the first launch writes no such value keeps its reason for writing one."""
        given = {name for launch in _first_launch(start) for name in reads(launch)}
        given -= reads(start.tree.body[-1])
        inputs = [each for each in buffers(start) if each.recording and each.name in given]
        options = [filled(each, factory) for each in inputs for factory in ("zeros", "ones")][:MOST_NEIGHBOURS]
        runs = self._runner.run_all(self._rehearsal(start, each) for each in options)
        return next((each for each, run in zip(options, runs, strict=True) if self.matches(run)), SECOND_ALONE)

    def schedules(self, _current: Callable[[], Program]) -> Iterator[Schedule[Program]]:
        ends_at = max(LEAST_SECONDS / 2, self._runner.seconds_left - SEARCH_SECONDS)
        yield schedule.until(schedule.for_fault(self._pair.data), lambda: self._runner.seconds_left < ends_at)

    def trial(self, program: Program) -> Trial:
        return self._rehearsal(program, self._neighbour)

    def _rehearsal(self, program: Program, neighbour: Neighbour) -> Trial:
        """A candidate that has lost what the neighbour changes is its own neighbour, and so is refused."""
        script = self._pair.trial(program.text, (neighbour.of(program) or program).text)
        checks = also_check(self._crash.problem.failure)
        trial = card_trials.rehearsed(script, False, also_check=checks, neighbour=PASSING_NAME)
        return replace(trial, action="rehearse_ttir")

    def matches(self, run: Run) -> bool:
        return self._pin.holds(run)

    def learn(self, program: Program, run: Run) -> Program:
        return learn(program, run)

    def finalist(self, program: Program) -> Program:
        return program

    def finalists(self, history: Sequence[Program]) -> Iterator[Program]:
        problem = self._crash.problem
        for program in super().finalists(history):
            if _is_in_input(self._writer, problem) and problem.is_outgrown_by(count_tokens(waiting(program))):
                self.obstacle = self.obstacle if program is not history[-1] else "it would be larger than the input"
                return
            yield program

    def draft(self, _program: Program) -> Draft:
        """Nothing is delivered until it is confirmed."""
        return Draft({})

    def confirm(self, program: Program) -> tuple[int, int]:
        crash, programs = self._crash, [*[program] * CONFIRMATIONS, SECOND_ALONE.of(program) or program]
        trials = [crash.as_delivered(self._pair.trial(waiting(each))) for each in programs]
        # The sanitizer starts an interpreter of its own.
        *runs, alone = (self._runner.run_all if trials[0].action == "sanitize" else self._runner.run_fresh)(trials)
        self._job.observe(Purpose.CONTROL, Code.SECOND_LAUNCH, trials[-1], PASSES if crash.passes(alone) else NOT_SHOWN)
        return CONFIRMATIONS * (crash.passes(alone) and all(map(crash.is_same, runs))), CONFIRMATIONS

    def conclude(self, program: Program, draft: Draft) -> Draft:
        finding = BothLaunches(self._writer.name, self._detected.origin.kernel, _is_carried(program))
        self._job.evidence.add(finding)
        files = self._pair.files({SCRIPT_NAME: waiting(program)})
        script = with_header(files.pop(SCRIPT_NAME), *self._job.caption(self._crash.problem.failure, [finding]))
        return replace(draft, files={TWO_LAUNCHES_NAME: script, **files})


def _is_carried(program: Program) -> bool:
    return program.tree.body[-2] not in _first_launch(program)
