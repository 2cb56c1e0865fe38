"""Reduces a captured launch, or a whole script, on the simulated GPU."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from trimton.model.failure import Failure, Kind
from trimton.model.finding import Finding
from trimton.model.observation import Code, Observation, Purpose
from trimton.model.progress import Step
from trimton.model.records import Draft, Reason, Started
from trimton.model.toolchain import build_order
from trimton.model.trial import SCRIPT_NAME, Position, Run, Trial
from trimton.probe.memory_use import SHARED, TENSOR
from trimton.probe.request import ALLOCATION, LOAD
from trimton.problems.compiler.bounds import fit_tensors
from trimton.problems.compiler.controls import Controls
from trimton.problems.problem import Problem
from trimton.reduce.python import schedule
from trimton.reduce.python.formatting import formatted, with_header
from trimton.reduce.python.passes.prints import MOST_PRINTED, most_printed
from trimton.reduce.python.program import Program
from trimton.reduce.python.size import count_tokens
from trimton.reduce.python.start import Start, choose_start
from trimton.reduce.reduction import CONFIRMATIONS, Reduction
from trimton.reduce.search import Schedule

LAUNCH_NAME = "launch.py"
LATER_STAGES_SHARE = 0.3  # of the budget, kept back for MLIR and bisection
SIZE_SHARE = 0.3  # for the search, where the kernel is too large: it hardly shrinks, and each trial is slow
LONG_KERNEL_STATEMENTS = 500  # compile time grows faster than length, so such a kernel is cut before all else
DEEPEST_RECURSION = 10_000  # a generated kernel can have a sum of hundreds of terms, each a level of its syntax tree


def at_load(failure: Failure) -> Position | None:
    """For `stop_after`: a kernel that cannot be loaded need not be compiled to its end."""
    return Position(LOAD, None, 0) if failure.kind is Kind.OUT_OF_RESOURCES else None


def at_allocation(failure: Failure) -> Position | None:
    """Likewise, where it need not be known that one which has room compiles. Threads are counted only at load."""
    is_memory = at_load(failure) and any(memory in failure.message for memory in (SHARED, TENSOR))
    return Position(ALLOCATION, None, 0) if is_memory else None


class ScriptReduction(Reduction[Program, Program]):
    def __init__(self, finding: Finding, problem: Problem, start: Start | None = None) -> None:
        """`start` is one that has been seen to fail already."""
        self._given_start = start
        self.original = self.minimized = finding.original
        self.launch: str | None = None
        self.history: Sequence[Program] = ()  # the start, and each winner
        self._finding = finding
        self._problem = problem
        self._job = problem.job
        self._controls: Controls | None = None
        self._fitted: Program | None = None  # with tensors that are known to hold its accesses
        self._obstacle = ""
        self._failures: dict[str, Failure] = {}  # each winner's own, whose sizes and names differ from the original's

    def start(self) -> Program | None:
        sys.setrecursionlimit(max(sys.getrecursionlimit(), DEEPEST_RECURSION))
        job = self._job
        start, trouble = (self._given_start, None) if self._given_start else choose_start(self._finding, job.runner)
        if start is None:
            job.omit(Reason.COPY_DID_NOT_RUN if trouble else Reason.COPY_DID_NOT_FAIL, trouble or "")
            return None
        self._start, self.repeats, program = start, start.repeats, start.program
        job.count(Purpose.SAMPLE, Code.LAUNCH if program.captured else Code.COPY, start.base, start.hits, start.runs)
        job.evidence.add(Started(program.kernels_only, is_standalone=not start.beside))
        if program.captured:
            self.launch = formatted(program.text, captured=True)
            job.evidence.drafts[Code.LAUNCH] = Draft({LAUNCH_NAME: self.launch})
        job.evidence.drafts[self.code] = Draft({SCRIPT_NAME: self.launch or program.text}, program.length)
        job.announce(Step.REDUCE, "Capture")
        return program

    def schedules(self, current: Callable[[], Program]) -> Iterator[Schedule[Program]]:
        is_launch = current().captured
        if not self._controls:
            if is_launch and len(current().open_statements) > LONG_KERNEL_STATEMENTS:
                yield schedule.FOR_LONG_KERNEL
            code = Code.LAUNCH if is_launch and current() is self._start.program else Code.COPY
            self._controls = Controls(self._problem, self._start.trial(current().text), code)
            self._controls.seek_target()
            self._controls.try_ahead()
        yield schedule.FOR_LAUNCH if is_launch else schedule.for_script(self._finding.incident.calls)

    def seconds_kept_back(self) -> float:
        options, left = self._job.options, self._job.runner.seconds_left
        beyond_share = left - SIZE_SHARE * options.budget if self._finding.failure.is_about_size else 0
        return max(LATER_STAGES_SHARE * options.budget, beyond_share) if options.bisect else 0

    def trial(self, program: Program) -> Trial:
        stop_after = (
            (self._finding.incident.position or at_allocation(self._finding.failure)) if program.captured else None
        )
        # A deletion can make a host loop endless.
        host_seconds = None if program.captured else max(2, 5 * self._start.seconds)
        trial = replace(self._start.trial(program.text), types=True, stop_after=stop_after, host_seconds=host_seconds)
        return replace(trial, resident=self._may_share_process(program))

    def _may_share_process(self, program: Program) -> bool:
        """Where it leaves nothing behind, and the failure does not depend on what the process has done before."""
        failure, is_plain = self._finding.failure, program.captured and not program.guard
        is_steady = self.repeats == 1 and failure.kind is not Kind.SEGFAULT and not failure.is_about_size
        return is_plain and is_steady and "os.environ" not in program.text

    def matches(self, run: Run) -> bool:
        return self._finding.incident_in(run) is not None

    def learn(self, program: Program, run: Run) -> Program:
        self._failures[program.text] = (self._finding.incident_in(run) or self._finding).failure
        return program.with_types(run.types)

    def admits(self, program: Program) -> bool:
        return (most := most_printed(program)) <= MOST_PRINTED or most <= most_printed(self._start.program)

    def is_valid(self, program: Program) -> bool:
        return not self._controls or self._controls.hold(self.trial(program))

    def tighten(self, program: Program) -> bool:
        return bool(self._controls and self._controls.tighten(self.trial(program)))

    def finalists(self, history: Sequence[Program]) -> Iterator[Program]:
        """The compiler sees no tensor's size, but whoever runs the script on a mended one does."""
        self.history = history
        if not history:
            return
        last, controls = history[-1], self._controls.passing if self._controls else []
        if last.captured and (controls or self._finding.failure.stage != "frontend"):
            tried = {each.release for each in self._job.evidence.all(Observation)}
            releases = [self._job.runner.release, *sorted(tried, key=build_order, reverse=True)]
            self._fitted, self._obstacle = fit_tensors(last, self._start.trial, releases, self._job.runner)
        if self._fitted and self._fitted.text != last.text:
            self._failures[self._fitted.text] = self._failures.get(last.text, self._finding.failure)
            yield self._fitted
        yield from super().finalists(history)

    def finalist(self, program: Program) -> Program:
        return program

    def draft(self, finalist: Program) -> Draft:
        failure = self._failures.get(finalist.text, self._finding.failure)
        script = with_header(formatted(finalist.text, finalist.captured), *self._job.caption(failure))
        return Draft({SCRIPT_NAME: script}, count_tokens(script), failure)

    def confirm(self, finalist: Program) -> tuple[int, int]:
        trial, count = self._start.trial(self.draft(finalist).files[SCRIPT_NAME]), max(CONFIRMATIONS, self.repeats)
        runs = self._job.runner.run_fresh([self._problem.plain(trial)] * count)
        return sum(any(self._finding.failure.repeats(each.failure) for each in run.incidents) for run in runs), count

    def conclude(self, finalist: Program, draft: Draft) -> Draft:
        self.minimized = self._start.trial(draft.files[SCRIPT_NAME])
        if self._obstacle or (self._fitted and self._fitted.text != finalist.text):
            self._job.omit(Reason.ACCESSES_UNCHECKED, self._obstacle or "with larger ones it did not fail")
        if self._controls:
            self._controls.record(self.code, self.minimized)
        return draft

    def give_way(self, _finalist: Program) -> None:
        if self._controls:
            self._controls.record(self.code, self.original)
