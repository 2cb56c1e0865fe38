"""Looks for workarounds: on the failing launch, and then on the whole program."""

from trimton.bisect.configs import configs_to_drop
from trimton.bisect.failing_launch import FailingLaunch
from trimton.bisect.fitting import nearest_fit
from trimton.bisect.kernel_options import takes_kernel_options
from trimton.bisect.parameters import can_change_launch, vary_parameters
from trimton.bisect.remedies import try_remedies
from trimton.bisect.whole_program import try_on_program
from trimton.bisect.workarounds import WorkaroundsSought
from trimton.model.progress import Step
from trimton.model.records import Reason
from trimton.problems.bench import Bench
from trimton.problems.compiler.script import at_allocation, at_load
from trimton.problems.problem import Problem
from trimton.reduce.python.program import Program
from trimton.runner.runner import Interrupted

KEPT_BACK_SHARE = 0.2  # of the budget, for what follows


def seek_workarounds_first(problem: Problem) -> None:
    """Where a kernel is too large, a configuration that fits is worth more than a smaller kernel."""
    job, overflows = problem.job, at_allocation(problem.failure)
    if not (overflows or (job.options.bisect and at_load(problem.failure))):
        return
    try:
        with job.runner.budget_moved_by(-KEPT_BACK_SHARE * job.options.budget):
            if overflows:
                job.announce(Step.REDUCE, "Looking for the nearest config that fits")
            if not (problem.isolate_launch() and (launch := _failing_launch(problem))):
                return
            if overflows and can_change_launch(problem.origin) and (fits := nearest_fit(launch, Bench(problem))):
                job.evidence.add(fits)
                job.announce(Step.REDUCE, "Found a config that fits")
            if job.options.bisect:
                seek_workarounds(Bench(problem), launch)
    except Interrupted:
        if job.options.bisect:
            job.omit(Reason.BISECTION_CUT_SHORT)


def seek_workarounds(bench: Bench, launch: FailingLaunch | None = None) -> None:
    problem, evidence = bench.problem, bench.job.evidence
    if evidence.last(WorkaroundsSought):
        return
    evidence.add(WorkaroundsSought())
    bench.start("Looking for workarounds")
    if launch := launch or _failing_launch(problem):
        vary_parameters(launch, bench)
        if dropped := configs_to_drop(launch, bench):
            evidence.add(dropped)
    if problem.suspects_compiler:
        if not (problem.failure.is_about_size and takes_kernel_options(problem.origin)):  # those are the remedy
            try_remedies(launch.program if launch else None, bench)
        try_on_program(bench)


def _failing_launch(problem: Problem) -> FailingLaunch | None:
    if not problem.launch:
        return None
    return FailingLaunch(Program.parse(problem.launch, captured=True), problem.origin, problem.configs)
