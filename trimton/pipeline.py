"""Every path of a run."""

import threading

from trimton.bisect.seeking import seek_workarounds_first
from trimton.bisect.stage import bisect
from trimton.model.case import Case, Form
from trimton.model.errors import BadInput, CannotRun, TrimtonError
from trimton.model.evidence import Evidence
from trimton.model.options import Options
from trimton.model.precedent import Recall
from trimton.model.progress import Listener
from trimton.model.records import FirstRun, Stopped
from trimton.model.result import Result
from trimton.model.resumption import Resuming
from trimton.model.trouble import Trouble
from trimton.problems.compiler.standalone import standalone_script
from trimton.problems.diagnose import diagnose
from trimton.problems.precedents import is_recalled, resume
from trimton.problems.releases import fetch_ahead
from trimton.reduce.driver import reduce
from trimton.regression.stage import write_tests
from trimton.report.claims import caption, result_of
from trimton.reproduce.card import reproduce_on_card
from trimton.reproduce.host_error import put_to_card
from trimton.reproduce.interpreter import reproduce_in_interpreter
from trimton.reproduce.module import reproduce_module
from trimton.reproduce.script import reproduce_script
from trimton.reproduce.triton_opt import replay_delivered
from trimton.runner.job import Job, Reporter, open_job
from trimton.runner.other_torch import note_torch
from trimton.runner.runner import Interrupted

REPORTER = Reporter(result_of, caption)


def minimize(
    case: Case,
    options: Options | None = None,
    listener: Listener | None = None,
    stop: threading.Event | None = None,
    recall: Recall | None = None,
    earlier: Result | None = None,
) -> Result:
    """A spent budget, setting `stop`, or trouble on this machine ends the run with the best result so far.

    `earlier` is the best result of an interrupted run of the same case, from which the search goes on.
    """
    if case.form is Form.TRACEBACK:
        return result_of(Evidence(case, is_complete=True))
    with open_job(case, options or Options(), REPORTER, listener, stop) as job:
        run(job, recall, earlier)
    return job.result()


def run(job: Job, recall: Recall | None = None, earlier: Result | None = None) -> None:
    if earlier:
        job.evidence.add(Resuming(earlier))
    try:
        run_stages(job, recall)
    except Interrupted:
        if not job.evidence.last(FirstRun):
            raise CannotRun("The run was stopped before the script had failed or finished.") from None
        job.evidence.add(Stopped(by_user=job.runner.was_stopped))
    except (TrimtonError, OSError) as error:
        if not job.evidence.failure:
            raise Trouble.of(error).error() from None
        job.evidence.add(Stopped(Trouble.of(error)))
    if job.evidence.is_behind_earlier_run:
        trouble = stopped.trouble if (stopped := job.evidence.last(Stopped)) else None
        raise CannotRun(f"{trouble.message if trouble else 'The run was stopped.'} The earlier result stays as it was.")


def run_stages(job: Job, recall: Recall | None = None) -> None:
    if job.case.form is not Form.MLIR:
        job.runner.start_ahead()
    first = reproduce_module(job) if job.case.form is Form.MLIR else reproduce_script(job)
    if first.needs_card:
        first = reproduce_on_card(job) or first
    first = put_to_card(first, job)
    if first.needs_card:
        first = reproduce_in_interpreter(first, job) or first
    note_torch(job)
    problem = diagnose(first, job)
    if problem and is_recalled(problem, recall):
        if resume(problem):
            bisect(problem)
    elif problem:
        fetch_ahead(problem)
        seek_workarounds_first(problem)
        for reduction in problem.reductions():
            reduce(reduction, job, problem)
        if problem.confirm():
            replay_delivered(job)
            write_tests(problem)
            if job.options.bisect and problem.is_bisected:
                bisect(problem)
                write_tests(problem)  # on the release with the fix, which may only now be known
    job.evidence.is_complete = True


def capture(case: Case, options: Options, listener: Listener, stop: threading.Event) -> tuple[Result, str | None]:
    """Stops at the failure as one script that needs nothing else."""
    if case.form in (Form.MLIR, Form.TRACEBACK):
        raise BadInput("There is no Python to run in it, and so no launch to capture.")
    with open_job(case, options, REPORTER, listener, stop) as job:
        try:
            script = standalone_script(diagnose(reproduce_script(job), job), job)
        except Interrupted:
            raise CannotRun("The run was stopped before a launch was captured.") from None
        job.evidence.is_complete = True
    return job.result(), script
