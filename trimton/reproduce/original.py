"""Runs the user's own program so that its kernels are executed, whether it is a script or a command."""

from trimton.model.trial import Run, Trial
from trimton.runner.command.observing import observe_command
from trimton.runner.job import Job


def run_original(trial: Trial, job: Job) -> Run:
    if not job.case.command:
        return job.runner.run(trial)
    return observe_command(job.case, trial.target, job.runner, lambda *_news: None, trial)
