"""Keeps a result the same bug: where what it was reduced from works, or still fails, it must do the same."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from trimton.model.case import Form
from trimton.model.observation import Code, Purpose
from trimton.model.progress import Step
from trimton.model.records import ControlSought
from trimton.model.result import Outcome, Stage
from trimton.model.targets import TARGETS, Target
from trimton.model.toolchain import build_order
from trimton.model.trial import REPLAY, Run, Trial
from trimton.problems.bench import Bench
from trimton.problems.compiler.verdicts import on_control
from trimton.problems.problem import Problem
from trimton.problems.releases import search_releases, try_original_ahead
from trimton.runner.runner import Interrupted
from trimton.toolchains.allowed import allowed_releases
from trimton.toolchains.history import History
from trimton.toolchains.releases import cached_releases

OTHER_TARGETS = 3
TARGETS_SHARE = 0.15  # of the time that is left
RELEASES_SHARE = 0.5
# The vendor's own come first, since a kernel may use what only that vendor has.
_NVIDIA_CONTROLS = ("sm_80", "sm_90", "sm_100", "gfx942")
_AMD_CONTROLS = ("gfx942", "gfx950", "sm_90", "sm_80")


@dataclass(frozen=True)
class Control:
    release: str
    target: Target
    outcome: Outcome = Outcome.PASSES  # with OTHER, the release's frontend need only accept it

    def allows(self, seen: Outcome) -> bool:
        return seen is not Outcome.UNAVAILABLE if self.outcome is Outcome.OTHER else seen is self.outcome

    def hosting(self, trial: Trial) -> Trial:
        return replace(trial, release=self.release, target=self.target, stop_after=None, types=False, resident=False)


class Controls:
    """Another target is cheap, and is asked all along. Another release is asked only once a result has gone astray."""

    def __init__(self, problem: Problem, start: Trial, code: Code) -> None:
        self.passing: list[Control] = []  # where `start` was seen to work, best first
        self._problem = problem
        self._job = problem.job
        self._bench = Bench(problem, Step.MLIR if start.action == REPLAY else Step.REDUCE)
        self._start, self._code = start, code
        self._enforced: list[Control] = []
        self._on_start: dict[Control, Outcome] = {}

    def seek_target(self) -> None:
        self._bench.start("Looking for a target where it compiles")
        own = self._start.target
        names = [name for name in (_AMD_CONTROLS if own.is_amd else _NVIDIA_CONTROLS) if name != own.name]
        with self._share(TARGETS_SHARE):
            self._enforced += self._first_passing(
                Control(self._job.runner.release, TARGETS[name]) for name in names[:OTHER_TARGETS]
            )

    def try_ahead(self) -> None:
        """Starts the first runs on other releases. The search's early trials mostly win, and leave a core idle."""
        job, problem = self._job, self._problem
        if problem.failure.is_about_size:
            return
        if job.options.bisect:
            try_original_ahead(self._bench)
        elif not self.passing:
            likeliest = self._cached_fallbacks()[:1]
            job.runner.anticipate(Control(each, self._start.target).hosting(self._start) for each in likeliest)

    @property
    def are_enforced(self) -> bool:
        return bool(self._enforced)

    def hold(self, trial: Trial) -> bool:
        return all(control.allows(*self._outcomes(trial, [control])) for control in self._enforced)

    def tighten(self, trial: Trial) -> bool:
        """Says whether a release was found on which `trial` does not do what the start does."""
        known, finished = len(self._enforced), False
        with self._share(RELEASES_SHARE), self._job.clock.timing(Stage.CONTROLS):
            self._enforced += itertools.islice(self._broken(trial), 1)
            finished = True
        if self._code is not Code.STEP_INPUT or self._job.case.form is Form.MLIR:  # where it is the main result
            self._job.evidence.add(ControlSought(finished))
        return len(self._enforced) > known

    def record(self, code: Code, result: Trial) -> None:
        """The run that a report's control rests on."""
        bench = Bench(self._problem, Step.MLIR if result.action == REPLAY else Step.CONFIRM)
        for control in self.passing:
            bench.start("Running the result on its control")
            if bench.outcomes(Purpose.CONTROL, code, {"": control.hosting(result)})[""] is Outcome.PASSES:
                return

    def _broken(self, trial: Trial) -> Iterator[Control]:
        job, own = self._job, build_order(self._job.runner.release)
        if not job.options.bisect or self._problem.failure.is_about_size:  # how much is too much varies by release
            fallbacks = self._cached_fallbacks()
        else:
            seen = search_releases(Code.ORIGINAL, self._bench)
            ordered = sorted(seen, key=build_order)
            yield from self._astray(trial, {each: seen[each] for each in ordered if build_order(each) > own})
            fallbacks = [each for each in reversed(ordered) if seen[each] is not Outcome.SAME]
        if not self.passing:
            places = [Control(each, self._start.target) for each in fallbacks if each != job.runner.release]
            if not self._first_passing(places[:1]):  # which mostly does, and has been tried ahead
                self._first_passing(places[1:])
        # Without a target to hold it all along, a result is held to the nearest release that takes the start.
        if not self._enforced and (nearest := self.passing[:1]) and self._outcomes(trial, nearest) != [Outcome.PASSES]:
            yield nearest[0]

    def _cached_fallbacks(self) -> list[str]:
        cached, _ = allowed_releases(cached_releases(), cached_releases())
        return History(cached, self._job.runner.release).likeliest_to_pass()

    def _astray(self, trial: Trial, original: dict[str, Outcome]) -> Iterator[Control]:
        """The start has the last word: the whole script may fail at another launch, or need what a release lacks."""
        places = [Control(release, self._start.target) for release in original]
        fixes = [each for each in places if original[each.release] is Outcome.PASSES]
        for place, outcome in zip(places, self._outcomes(trial, places), strict=True):
            if place in fixes and outcome is Outcome.PASSES and place not in self.passing:
                self.passing.insert(sum(each in fixes for each in self.passing), place)
            if outcome is not original[place.release] or outcome is Outcome.UNAVAILABLE:
                wanted = replace(place, outcome=self._of_start([place])[0])
                if wanted.outcome is not Outcome.UNAVAILABLE and not wanted.allows(outcome):
                    yield from {wanted} - set(self._enforced)

    def _first_passing(self, places: Iterable[Control]) -> list[Control]:
        remaining = iter(places)
        while batch := list(itertools.islice(remaining, self._job.options.jobs)):
            if found := [
                each for each, seen in zip(batch, self._of_start(batch), strict=True) if seen is Outcome.PASSES
            ]:
                self.passing.append(found[0])
                return found[:1]
        return []

    def _of_start(self, places: list[Control]) -> list[Outcome]:
        new = [place for place in places if place not in self._on_start]
        for place, run in zip(new, self._bench.run_all([place.hosting(self._start) for place in new]), strict=True):
            trial = place.hosting(self._start)
            self._job.observe(Purpose.CONTROL, self._code, trial, self._problem.classify(trial, run))
            self._on_start[place] = self._outcome(run)
        return [self._on_start[place] for place in places]

    def _outcomes(self, trial: Trial, places: list[Control]) -> list[Outcome]:
        runs = self._bench.run_all([place.hosting(trial) for place in places])
        return [self._outcome(run) for run in runs]

    def _outcome(self, run: Run) -> Outcome:
        """A later frontend often checks what this one only assumes, such as the size of a descriptor's block."""
        verdict = on_control(self._problem.failure, run)
        is_refused = (
            verdict.outcome is Outcome.OTHER and verdict.failure and verdict.failure.stage in ("frontend", "host")
        )
        return Outcome.UNAVAILABLE if is_refused else verdict.outcome

    @contextlib.contextmanager
    def _share(self, share: float) -> Iterator[None]:
        runner = self._job.runner
        with contextlib.suppress(Interrupted), runner.budget_moved_by(-(1 - share) * max(0, runner.seconds_left)):
            yield
