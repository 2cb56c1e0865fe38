"""Tries what mends the failing launch on the whole program, and mends the launches that fail after it."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from trimton.bisect.applying import applied, must_meet_a_launch
from trimton.bisect.configs import configs_to_drop
from trimton.bisect.failing_launch import FailingLaunch
from trimton.bisect.joining import joined
from trimton.bisect.parameters import nearest_configuration
from trimton.bisect.workarounds import Replayed, fixes, on_program, other_release
from trimton.model.answers import ran_whole_program
from trimton.model.change import Configuration, Fix, Remedy, parts_of
from trimton.model.observation import Code, Doubt, Purpose, Verdict
from trimton.model.records import FirstRun
from trimton.model.result import Outcome
from trimton.model.trial import Incident, RecordedLaunch, Run, Trial
from trimton.problems.bench import Bench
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
    still_failing = _observe(fixes(evidence)[:MOST_TRIED], bench)
    for _ in range(MOST_LATER_LAUNCHES):
        if not still_failing or any(each.outcome is Outcome.PASSES for each in on_program(evidence).values()):
            return
        fix, incident = next(iter(still_failing.items()))
        assert incident.launch
        program = Program.parse(incident.launch, captured=True)
        launch = FailingLaunch(program, incident.origin, incident.configs, Code.LATER_LAUNCH)
        bench.start(f"Looking for a workaround for {launch.kernel}, which fails next")
        more = configs_to_drop(launch, bench) or nearest_configuration(launch, bench)
        wider = joined(fix, more) if more else fix
        still_failing = _observe([wider], bench) if wider != fix else {}


def replay_on_other_release(bench: Bench) -> None:
    """A script has been run there whole. Of a command, only the failing launch has."""
    if (launches := _recorded(bench)) and (found := other_release(bench.job.evidence)):
        bench.start(f"Replaying the command's launches on Triton {found[0]}")
        trials = [replace(_trial_of(each, bench), release=found[0]) for each in launches[:MOST_REPLAYED]]
        _judge(None, trials, bench.run_all(trials * _repeats(bench)), bench)
        bench.job.evidence.add(Replayed(None, len(trials), len(launches)))


def _observe(changes: Sequence[Fix], bench: Bench) -> dict[Fix, Incident]:
    """Gives the launch at which each fails, where there is one."""
    launch, release = Program.parse(bench.problem.launch or "", captured=True), bench.job.runner.release
    functions = {kernel.name for kernel in launch.kernels}
    programs = {fix: _program(fix, bench) for fix in changes}
    trials = {
        fix: [replace(applied(fix, each, functions, release), capture=True) for each in program[:MOST_REPLAYED]]
        for fix, program in programs.items()
        if program
    }
    repeats, still_failing = _repeats(bench), {}
    runs = iter(bench.run_all([trial for each in trials.values() for trial in each * repeats]))
    for fix, each in trials.items():
        if incident := _judge(fix, each, list(itertools.islice(runs, len(each) * repeats)), bench):
            still_failing[fix] = incident
        if bench.job.case.command:
            bench.job.evidence.add(Replayed(fix, len(each), len(programs[fix])))
    return still_failing


def _judge(fix: Fix | None, trials: Sequence[Trial], runs: Sequence[Run], bench: Bench) -> Incident | None:
    """Records the worst of the runs."""
    problem = bench.problem

    def verdict_on(trial: Trial, run: Run) -> Verdict:
        is_unchanged = must_meet_a_launch(trial) and not run.facts.overridden
        return Verdict.unavailable(Doubt.NOT_CHANGED) if is_unchanged else problem.classify(trial, run)

    verdicts = list(map(verdict_on, itertools.cycle(trials), runs))
    worst = min(verdicts, key=lambda each: _WORST_FIRST.index(each.outcome))
    code = Code.RECORDED if bench.job.case.command else Code.ORIGINAL
    same = sum(each.outcome is Outcome.SAME for each in verdicts)
    bench.job.observe(Purpose.WORKAROUND, code, trials[0], worst, fix, (same, len(runs)))
    return next((each for run in runs for each in run.incidents if each.failure is worst.failure and each.launch), None)


def _program(fix: Fix, bench: Bench) -> list[Trial]:
    """Of a command's launches, those that the fix changes. A dropped config changes none: it is not launched."""
    if not bench.job.case.command:
        return [bench.problem.original]
    return [_trial_of(launch, bench) for launch in _recorded(bench) if _is_changed(launch, fix, bench)]


def _is_changed(launch: RecordedLaunch, fix: Fix, bench: Bench) -> bool:
    failing = origin.kernel if (origin := bench.problem.origin) else None
    return any(
        (not part.edits_kernel or launch.kernel == failing)
        if isinstance(part, Remedy)
        else isinstance(part, Configuration) and launch.kernel == part.kernel
        for part in parts_of(fix)
    )


def _recorded(bench: Bench) -> list[RecordedLaunch]:
    """Those that failed this way, and then those that compiled."""
    first, failure = bench.job.evidence.last(FirstRun), bench.problem.failure
    launches = first.run.recorded if first else ()
    failing = [each for each in launches if each.failure and failure.resembles(each.failure)]
    return [*failing, *(each for each in launches if not each.failure)] if failing else []


def _trial_of(launch: RecordedLaunch, bench: Bench) -> Trial:
    return Trial.of_script(launch.script, bench.problem.original.target, host_code=False)


def _repeats(bench: Bench) -> int:
    return bench.problem.runs_to_pass(Code.LAUNCH if bench.job.case.command else Code.ORIGINAL)
