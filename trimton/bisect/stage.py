"""Finds where a failure starts and stops, and what avoids it."""

from trimton.bisect.builds import search_builds
from trimton.bisect.commits.suspects import seek_suspects
from trimton.bisect.luck import passed_by_luck
from trimton.bisect.passes import leave_out_passes
from trimton.bisect.seeking import seek_workarounds
from trimton.bisect.targets import vary_target
from trimton.bisect.whole_program import replay_on_other_release, try_on_program
from trimton.model.observation import Code
from trimton.model.records import Bisecting, Reason
from trimton.model.trial import REPLAY
from trimton.problems.bench import Bench
from trimton.problems.problem import Problem
from trimton.problems.releases import search_releases
from trimton.runner.runner import Interrupted


def bisect(problem: Problem) -> None:
    try:
        _bisect(problem, Bench(problem))
    except Interrupted:
        problem.job.omit(Reason.BISECTION_CUT_SHORT)
        raise


def _bisect(problem: Problem, bench: Bench) -> None:
    on_card, limits = problem.original.real, (bench.short_seconds, problem.job.options.hang_seconds)
    problem.job.evidence.add(Bisecting(on_card and bool(problem.launch), limits if bench.hangs else None))
    is_script = problem.minimized.action != REPLAY
    if is_script:
        seek_workarounds(bench)
    if is_script and not on_card:  # that a kernel compiles for another card says nothing of how it runs there
        vary_target(bench)
    if is_script and problem.suspects_compiler and problem.failure.stage not in ("frontend", "load", "host"):
        leave_out_passes(bench)
    # Last, so that a slow network costs only the releases that it holds up.
    _vary_release(bench)
    if is_script and not on_card and passed_by_luck(bench):  # what it passed is run again, more often
        try_on_program(bench)
        vary_target(bench)
        _vary_release(bench)
    replay_on_other_release(bench)
    seek_suspects(problem)


def _vary_release(bench: Bench) -> None:
    tried = search_releases(Code.MINIMIZED, bench, search_releases(Code.ORIGINAL, bench))
    search_releases(Code.ORIGINAL, bench, tried)
    search_builds(bench)
