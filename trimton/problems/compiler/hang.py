"""Reduces a launch that hangs the compiler, without waiting out the limit in each trial.

A candidate need only keep the slow step slow for a fraction of a second, at a smaller size where the cost grows with
one. The programs of the search keep their own sizes. The result is then grown until it hangs, and is confirmed so.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from trimton.model.finding import Finding
from trimton.model.progress import Step
from trimton.model.records import Draft
from trimton.model.trial import SCRIPT_NAME, Position, Run, Trial
from trimton.problems.compiler.growth import ABNORMAL, Grown, Growth, SmallSize, watching
from trimton.problems.compiler.scales import body_tokens, repeated
from trimton.problems.compiler.script import LATER_STAGES_SHARE, ScriptReduction
from trimton.problems.problem import Problem
from trimton.reduce.driver import overtime
from trimton.reduce.edit import Edit
from trimton.reduce.python import schedule
from trimton.reduce.python.program import Program
from trimton.reduce.python.start import Start
from trimton.reduce.search import Pass, Schedule
from trimton.runner.runner import Runner

SHORTEST_SECONDS = 0.3  # for a step that hangs at any size: far more than it takes on a small kernel
MANY_STATEMENTS = 60  # from which their number may be the cause
LONGEST_UNROLLED = 4  # times the start's length. Any step is slow on a kernel that is long enough
TYPES_SECONDS = 1
MARGIN = 2.0  # times the limit, that a result is grown to take
NARROW_MARGIN = 1.2  # after one that was so large that an earlier step hung
_BEFORE_LOWERING = ("frontend", "ttir", "ttgir")
_FRONTEND = Position("frontend", None, 0)


@dataclass(frozen=True)
class HeldToCost:
    """What each candidate had to show in place of a hang."""

    seconds: float
    sizes: tuple[tuple[int, int], ...]  # each of the launch's own, with the one that it was tried at


@dataclass(frozen=True)
class GrownBack:
    repeats: int
    sizes: tuple[tuple[int, int], ...]  # each of the launch's own that the result has changed, with its value there


@dataclass(frozen=True)
class SlowLaunch:
    start: Start
    growth: Growth
    small: SmallSize
    seconds: float  # that the step must take in a candidate
    has_own_types: bool = False  # its frontend is quick at its own sizes


def slow_launch(finding: Finding, problem: Problem) -> SlowLaunch | None:
    """None where the launch alone is not slow. At its own size, the steps before the slow one may take minutes."""
    if not finding.incident.launch:
        return None
    program, job = Program.parse(finding.incident.launch, captured=True), problem.job
    job.announce(Step.REDUCE, "Measuring how the slow step's cost grows")
    growth = Growth(finding, base := problem.launch_trial(program.text), job.runner)
    if (small := growth.small_size(program)).halvings:
        own = _types(base, job.runner)
        types = own or growth.run(small.scale.applied(program, small.most_halvings), growth.patience).types
        start = Start(program.with_types(types), base, hits=0, runs=0)
        return SlowLaunch(start, growth, small, small.seconds / ABNORMAL, bool(own))
    if not finding.incident_in(run := growth.run(program.text, growth.patience)):
        return None
    # A step normally takes no longer than all those before it. A ptxas that was killed is not in the run's time.
    before = run.cpu_seconds - growth.patience * (run.cpu_seconds >= growth.patience)
    seconds = min(max(SHORTEST_SECONDS, before), growth.patience)
    return SlowLaunch(Start(program.with_types(run.types), base), growth, small, seconds)


def _types(trial: Trial, runner: Runner) -> Mapping[str, object]:
    run = runner.run(watching(replace(trial, types=True), _FRONTEND, TYPES_SECONDS))
    return run.types if run.passed else {}


class HangReduction(ScriptReduction):
    def __init__(self, finding: Finding, problem: Problem, slow: SlowLaunch) -> None:
        super().__init__(finding, problem, slow.start)
        self._growth, self._small, self._seconds = slow.growth, slow.small, slow.seconds
        self._has_own_types = slow.has_own_types
        self._step = finding.incident.position
        self._limit = self._job.options.hang_seconds
        self._unrolled_tokens = 0  # to which a candidate's body is repeated, where the cost grows with its length
        self._must_grow = False  # a result could not be grown back, so each program is now asked
        self._margin = MARGIN
        self._grown: Grown | None = None
        self._job.evidence.add(HeldToCost(slow.seconds, self._sizes(slow.small.halvings)))

    def _sizes(self, halvings: int) -> tuple[tuple[int, int], ...]:
        pairs = ((own, self._small.scale.value(own, halvings)) for own in self._small.scale.values)
        return tuple((own, other) for own, other in pairs if other != own)

    def seconds_kept_back(self) -> float:
        return LATER_STAGES_SHARE * self._job.options.budget * self._job.options.bisect

    def schedules(self, current: Callable[[], Program]) -> Iterator[Schedule[Program]]:
        if self._is_long and current() is self._start.program:
            yield schedule.FOR_LONG_KERNEL
            self._starts_unrolling(current())
        if self._is_endless:
            yield from map(self._fair, super().schedules(current))
        else:
            whole = replace(self._fair(schedule.FOR_LAUNCH), restarts_from=None)  # a restart would double the time
            yield replace(
                whole, opening=self._keeping_scale(whole.opening), tiers=[*map(self._keeping_scale, whole.tiers)]
            )

    def _fair(self, whole: Schedule[Program]) -> Schedule[Program]:
        """Once it is lowered, a print is a call for each element, and could itself be what keeps the step busy."""
        return whole if self._step and self._step.stage in _BEFORE_LOWERING else schedule.without_prints(whole)

    @property
    def _is_long(self) -> bool:
        return not self._small.halvings and len(self._start.program.open_statements) > MANY_STATEMENTS

    def _starts_unrolling(self, program: Program) -> bool:
        """Once the step is seen to end on a part of a long kernel, the length is the cause."""
        with self._job.runner.budget_moved_by(overtime(self._job)):
            if self._unrolled_tokens or self._growth.cost(program.text, self._growth.patience) == math.inf:
                return False
        self._unrolled_tokens = body_tokens(program)
        return True

    @property
    def _is_endless(self) -> bool:
        """Only then can a control be expected: a cost that grows is high on most targets and releases."""
        return not (self._small.halvings or self._unrolled_tokens)

    def _keeping_scale(self, passes: Sequence[Pass[Program]]) -> list[Pass[Program]]:
        def keeping(step: Pass[Program]) -> Pass[Program]:
            @functools.wraps(step.edits)
            def edits(program: Program) -> Iterable[Edit]:
                return (edit for edit in step.edits(program) if not self._small.scale.is_changed_by(edit, program))

            return replace(step, edits=edits)

        return list(map(keeping, passes))

    def trial(self, program: Program) -> Trial:
        times = math.ceil(self._unrolled_tokens / body_tokens(program)) if self._unrolled_tokens else 1
        script = self._small.scale.applied(repeated(program, times) or program, self._small.halvings)
        return watching(replace(self._start.trial(script), types=True), self._step, self._seconds)

    def matches(self, run: Run) -> bool:
        return super().matches(run) or (run.facts.watched_seconds or 0) >= self._seconds

    def learn(self, program: Program, run: Run) -> Program:
        """Its trial may have told the types at other sizes, or at other positions."""
        asks_again = self._has_own_types or self._unrolled_tokens
        return program.with_types(
            _types(self._start.trial(program.text), self._job.runner) if asks_again else run.types
        )

    def is_valid(self, program: Program) -> bool:
        """Where the cost grows, the control is the smallest size."""
        if self._is_endless:
            is_fair = super().is_valid(program)
        else:
            smallest = self._small.scale.applied(program, self._small.most_halvings)
            has_scale = smallest != program.text or not self._small.halvings
            is_fair = has_scale and (not self._smallest_compiles or self._compiles(smallest))
        return is_fair and not (self._must_grow and self._grow(program, NARROW_MARGIN) is None)

    @functools.cached_property
    def _smallest_compiles(self) -> bool:
        script = self._small.scale.applied(self._start.program, self._small.most_halvings)
        return bool(self._small.halvings) and self._compiles(script)

    def _compiles(self, script: str) -> bool:
        return self._job.runner.run(replace(self._start.trial(script), hang_seconds=self._growth.patience)).passed

    def tighten(self, program: Program) -> bool:
        if (self._is_long and self._starts_unrolling(program)) or (self._is_endless and super().tighten(program)):
            return True
        if self._must_grow:
            return False
        self._job.announce(Step.REDUCE, "Growing the result back to a hang")
        with self._job.runner.budget_moved_by(overtime(self._job)):
            self._must_grow = self._grow(program, NARROW_MARGIN) is None
        return self._must_grow

    def finalists(self, history: Sequence[Program]) -> Iterator[Program]:
        tried = set()
        for self._grown in filter(None, self._attempts(history)):  # noqa: B020 (`conclude` reads the last)
            if self._grown.program.text not in tried:
                tried.add(self._grown.program.text)
                with_tensors = next(super().finalists([self._grown.program]))
                self.history = history
                yield with_tensors

    def _attempts(self, history: Sequence[Program]) -> Iterator[Grown | None]:
        """Each that fails may cost the whole limit, so there are few."""
        last, middle = history[-1], history[len(history) // 2]
        if len(history) > 1:
            yield self._grow(last, MARGIN) or self._grow(last, NARROW_MARGIN)
            yield self._grow(last, self._margin)
            yield self._grow(middle, MARGIN)
        yield Grown(history[0])

    def _grow(self, program: Program, margin: float) -> Grown | None:
        most_repeats = LONGEST_UNROLLED * body_tokens(self._start.program) // body_tokens(program)
        return self._growth.grown(program, self._small, margin * self._limit, most_repeats)

    def confirm(self, finalist: Program) -> tuple[int, int]:
        """Once as Triton runs its passes, and once one at a time, which alone shows that the same one hangs."""
        trial = self._start.trial(self.draft(finalist).files[SCRIPT_NAME])
        fresh = [self._problem.plain(trial), watching(trial, self._step, self._limit)]
        plain, traced = self._job.runner.run_fresh(fresh)
        is_same = self._finding.incident_in(traced) is not None
        if took := traced.passed and traced.facts.watched_seconds:
            self._margin *= MARGIN * self._limit / took  # by as much as the estimate was off
        else:
            self._margin = NARROW_MARGIN
        is_plain = any(self._finding.failure.repeats(each.failure) for each in plain.incidents)
        return (1 + is_plain if is_same else 0), 2

    def conclude(self, finalist: Program, draft: Draft) -> Draft:
        if self._grown:
            self._job.evidence.add(GrownBack(self._grown.repeats, self._sizes(-self._grown.doublings)))
        return super().conclude(finalist, draft)
