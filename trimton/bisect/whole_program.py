"""Tries what mends the failing launch on the whole program, and mends the launches that fail after it."""

import functools
import itertools
from collections.abc import Collection, Sequence
from dataclasses import replace

from trimton.bisect.applying import applied, must_meet_a_launch
from trimton.bisect.configs import configs_to_drop
from trimton.bisect.failing_launch import FailingLaunch
from trimton.bisect.joining import joined
from trimton.bisect.parameters import nearest_configuration
from trimton.bisect.recorded import is_changed, replayed_with
from trimton.bisect.workarounds import Replayed, Tried, fixes, other_release
from trimton.model.answers import ran_whole_program
from trimton.model.change import Fix
from trimton.model.observation import Code, Doubt, Purpose, Verdict
from trimton.model.records import FirstRun
from trimton.model.result import Outcome
from trimton.model.trial import Incident, RecordedLaunch, Run, Trial
from trimton.problems.bench import Bench
from trimton.problems.compiler.script import at_load
from trimton.reduce.python.program import Program

MOST_TRIED = 4  # the whole script costs far more than one launch
MOST_LATER_LAUNCHES = 6
MOST_REPLAYED = 32  # of a command's launches, for one change
_WORST_FIRST = (Outcome.SAME, Outcome.OTHER, Outcome.UNAVAILABLE, Outcome.PASSES)


def try_on_program(bench: Bench) -> None:
    """A command runs only once, so its recorded launches stand for it."""
    evidence = bench.job.evidence
    if not bench.problem.launch or not (ran_whole_program(evidence) or _recorded(bench)):
        return
    bench.start("Trying workarounds on the whole program")
    functions = {kernel.name for kernel in Program.parse(bench.problem.launch, captured=True).kernels}
    still_failing = _observe(fixes(Tried(evidence))[:MOST_TRIED], functions, bench)
    for _ in range(MOST_LATER_LAUNCHES):
        if not still_failing or Tried(evidence).passing(Purpose.WORKAROUND):
            return
        fix, launch = next(iter(still_failing.items()))
        bench.start(f"Looking for a workaround for {launch.kernel}, which fails next")
        more = configs_to_drop(launch, bench) or nearest_configuration(launch, bench)
        wider = joined(fix, more) if more else fix
        still_failing = _observe([wider], functions, bench) if wider != fix else {}


def replay_on_other_release(bench: Bench) -> None:
    """A script has been run there whole. Of a command, only the failing launch has."""
    if (launches := _recorded(bench)) and (found := other_release(bench.job.evidence)):
        bench.start(f"Replaying the command's launches on Triton {found[0]}")
        trials = [
            replace(bench.problem.launch_trial(each.script), release=found[0]) for each in launches[:MOST_REPLAYED]
        ]
        _judge(None, trials, bench.run_all(trials * _repeats(bench)), bench)
        bench.job.evidence.add(Replayed(None, len(trials), len(launches)))


def _observe(changes: Sequence[Fix], functions: Collection[str], bench: Bench) -> dict[Fix, FailingLaunch]:
    """Gives the launch at which each fails, where there is one."""
    programs = {fix: program for fix in changes if (program := _program(fix, functions, bench))}
    watched = functools.partial(replace, capture=True, stop_after=at_load(bench.problem.failure))
    trials = {fix: [watched(each) for each, _ in programs[fix][:MOST_REPLAYED]] for fix in programs}
    repeats, still_failing = _repeats(bench), {}
    runs = iter(bench.run_all([trial for each in trials.values() for trial in each * repeats]))
    for fix, each in trials.items():
        if found := _judge(fix, each, list(itertools.islice(runs, len(each) * repeats)), bench):
            position, incident = found
            source = programs[fix][position][1] or incident
            launch = Program.parse(incident.launch or "", captured=True)
            still_failing[fix] = FailingLaunch(launch, source.origin, source.configs, Code.LATER_LAUNCH)
        if bench.job.case.command:
            bench.job.evidence.add(Replayed(fix, len(each), len(programs[fix])))
    return still_failing


def _judge(fix: Fix | None, trials: Sequence[Trial], runs: Sequence[Run], bench: Bench) -> tuple[int, Incident] | None:
    """Records the worst of the runs. Gives the position of its trial, and the launch at which it failed."""
    problem = bench.problem

    def verdict_on(trial: Trial, run: Run) -> Verdict:
        is_unchanged = must_meet_a_launch(trial) and not run.facts.overridden
        return Verdict.unavailable(Doubt.NOT_CHANGED) if is_unchanged else problem.classify(trial, run)

    verdicts = list(map(verdict_on, itertools.cycle(trials), runs))
    worst = min(verdicts, key=lambda each: _WORST_FIRST.index(each.outcome))
    code = Code.RECORDED if bench.job.case.command else Code.ORIGINAL
    same = sum(each.outcome is Outcome.SAME for each in verdicts)
    bench.job.observe(Purpose.WORKAROUND, code, trials[0], worst, fix, (same, len(runs)))
    incidents = ((number % len(trials), each) for number, run in enumerate(runs) for each in run.incidents)
    return next(((at, each) for at, each in incidents if each.failure is worst.failure and each.launch), None)


def _program(fix: Fix, functions: Collection[str], bench: Bench) -> list[tuple[Trial, RecordedLaunch | None]]:
    """With the fix applied. Of a command's launches, those that it changes, and those that it leaves failing."""
    release = bench.job.runner.release
    if not bench.job.case.command:
        return [(applied(fix, bench.problem.original, functions, release), None)]
    launches = _recorded(bench)
    if not (changed := [each for each in launches if is_changed(each.origin, fix, functions)]):
        return []
    return [
        (replayed_with(fix, each.origin, bench.problem.launch_trial(each.script), functions, release), each)
        for each in launches
        if each.failure or each in changed
    ]


def _recorded(bench: Bench) -> list[RecordedLaunch]:
    """Those that failed this way, and then those that compiled."""
    first, failure = bench.job.evidence.last(FirstRun), bench.problem.failure
    launches = first.run.recorded if first else ()
    failing = [each for each in launches if each.failure and failure.resembles(each.failure)]
    return [*failing, *(each for each in launches if not each.failure)] if failing else []


def _repeats(bench: Bench) -> int:
    return bench.problem.runs_to_pass(Code.LAUNCH if bench.job.case.command else Code.ORIGINAL)
