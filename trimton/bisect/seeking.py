"""Looks for workarounds: on the failing launch, and then on the whole program."""

from trimton.bisect.configs import configs_to_drop
from trimton.bisect.failing_launch import FailingLaunch
from trimton.bisect.kernel_options import takes_kernel_options
from trimton.bisect.parameters import vary_parameters
from trimton.bisect.remedies import try_remedies
from trimton.bisect.whole_program import try_on_program
from trimton.bisect.workarounds import WorkaroundsSought
from trimton.model.records import Reason
from trimton.problems.bench import Bench
from trimton.problems.problem import Problem
from trimton.reduce.python.program import Program
from trimton.runner.runner import Interrupted

KEPT_BACK_SHARE = 0.2  # of the budget, for what follows


def seek_workarounds_first(problem: Problem) -> None:
    """Where a kernel is too large, a configuration that fits is worth more than a smaller kernel."""
    job = problem.job
    if not (job.options.bisect and problem.failure.is_about_size):
        return
    try:
        with job.runner.budget_moved_by(-KEPT_BACK_SHARE * job.options.budget):
            if problem.isolate_launch():
                seek_workarounds(Bench(problem))
    except Interrupted:
        job.omit(Reason.BISECTION_CUT_SHORT)


def seek_workarounds(bench: Bench) -> None:
    problem, evidence = bench.problem, bench.job.evidence
    if evidence.last(WorkaroundsSought):
        return
    evidence.add(WorkaroundsSought())
    bench.start("Looking for workarounds")
    program = Program.parse(problem.launch, captured=True) if problem.launch else None
    if program:
        vary_parameters(launch := FailingLaunch(program, problem.origin, problem.configs), bench)
        if dropped := configs_to_drop(launch, bench):
            evidence.add(dropped)
    if problem.suspects_compiler:
        if not (problem.failure.is_about_size and takes_kernel_options(problem.origin)):  # those are the remedy
            try_remedies(program, bench)
        try_on_program(bench)
