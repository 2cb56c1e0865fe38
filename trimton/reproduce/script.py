"""Runs the user's script, tests or command on the simulated GPU."""

import contextlib
from dataclasses import replace

from trimton.model.case import Case, Form
from trimton.model.failure import Kind
from trimton.model.observation import Code
from trimton.model.options import Options
from trimton.model.progress import Step
from trimton.model.records import CleanRun, Draft, FirstRun, SlowStep
from trimton.model.targets import Target
from trimton.model.trial import Run, Trial
from trimton.reduce.python.size import count_tokens
from trimton.reproduce.missing_files import account_for_missing_files
from trimton.reproduce.news import News
from trimton.runner.command.observing import observe_command
from trimton.runner.job import Job
from trimton.runner.other_targets import chosen_target
from trimton.runner.runner import Interrupted

ORIGINAL_NAME = "original.py"
# Without a reproduced failure there is nothing to deliver, so this step may run past a short budget.
OVERTIME_SECONDS = 120
SHORTEST_HOST_SECONDS = 10
LONG_LAUNCH_LINES = 500
LONG_LAUNCH_PATIENCE = 4  # times the hang limit


def reproduce_script(job: Job) -> FirstRun:
    """Tries the reporter's GPUs in turn. Where none fails, the first one's run stands."""
    trials = [original_trial(job.case, target, job.options) for target in job.case.environment.targets]
    if not job.case.command:
        keep_original(trials[0], job)
    runs: list[FirstRun] = []
    try:
        with job.runner.budget_moved_by(OVERTIME_SECONDS):
            for trial in trials:
                runs.append(last := _run(trial, job))
                if last.run.incidents:
                    runs = [last]
                    break
                job.evidence.add(CleanRun(trial.target.name, last.run))
    finally:
        job.evidence.add(*runs[:1])
    return runs[0]


def original_trial(case: Case, target: Target, options: Options) -> Trial:
    longest = max(options.budget, SHORTEST_HOST_SECONDS)
    return Trial(
        case.files,
        case.entry,
        target,
        action="pytest" if case.form is Form.PYTEST else "script",
        switches=case.environment.switches,
        host_seconds=min(options.host_seconds * max(1, options.budget / Options.budget), longest),
    )


def keep_original(trial: Trial, job: Job) -> None:
    size = sum(count_tokens(text.decode()) for name, text in trial.files.items() if name.endswith(".py"))
    job.evidence.drafts[Code.ORIGINAL] = Draft({ORIGINAL_NAME: trial.source}, size)


def _run(trial: Trial, job: Job, may_move: bool = True) -> FirstRun:
    case, runner = job.case, job.runner
    name = case.entry or case.command[0]
    news = News(f"Running {name} with Triton {runner.release} on {trial.target.name}", job)
    if case.command:
        run = observe_command(case, trial.target, runner, news.tell)
    else:
        run = runner.follow(
            replace(trial, capture=True, details={**trial.details, "spare_jobs": job.options.jobs - 1}), news.tell
        )
    if may_move and (target := chosen_target(run)):
        return _run(replace(trial, target=target), job, may_move=False)
    run = account_for_missing_files(run, job)
    if run.trouble:
        raise run.trouble.error()
    if run.incidents and not case.command:
        trial, run = _past_slow_step(trial, run, job)
    return FirstRun(trial, run, runner.release)


def _past_slow_step(trial: Trial, run: Run, job: Job) -> tuple[Trial, Run]:
    """On a long kernel a step may be merely slow, and stopping it would hide the failure that follows."""
    last = run.incidents[-1]
    if last.failure.kind is Kind.COMPILE_HANG and (last.launch or "").count("\n") > LONG_LAUNCH_LINES:
        patient = replace(trial, hang_seconds=LONG_LAUNCH_PATIENCE * job.options.hang_seconds)
        job.announce(Step.REPRODUCE, "The kernel is long, so the compiler is given more time")
        with contextlib.suppress(Interrupted):
            again = job.runner.run(replace(patient, capture=True))
            later = again.incidents[len(run.incidents) - 1 :]
            if later and later[0].failure.kind is not Kind.COMPILE_HANG and not again.trouble:
                job.evidence.add(SlowStep(last.failure))
                return patient, again
    return trial, run
