"""Runs on this machine's GPU a script in which the simulated one found nothing."""

from dataclasses import replace
from typing import Any

from trimton.diagnosis.faults import fault_in, is_failed_check, is_unspecified, sanitizer_refusal
from trimton.model.observation import PASSES, Code, Purpose, Verdict
from trimton.model.progress import Step
from trimton.model.records import FirstRun, Reason
from trimton.model.result import Outcome
from trimton.model.trial import Run, Trial
from trimton.reproduce.original import run_original
from trimton.reproduce.script import OVERTIME_SECONDS, original_trial
from trimton.runner import card_trials
from trimton.runner.job import Job
from trimton.runner.machine import local_gpus

SEEDS = 5  # runs that must all pass before a script is said not to fail


def reproduce_on_card(job: Job) -> FirstRun | None:
    """None where no card can be used."""
    if not job.options.use_gpu or not (gpus := local_gpus()):
        return None
    job.announce(Step.REPRODUCE, f"Running {job.case.entry or job.case.command[0]} on the {gpus[0].name}")
    original = original_trial(job.case, gpus[0].target, job.options)
    with job.runner.budget_moved_by(OVERTIME_SECONDS):
        run = run_original(executed(original, job, seed=0), job)
        if is_unspecified(run) and fault_in(again := run_original(executed(original, job, seed=0), job)):
            run = again
        if run.facts.no_gpu:
            job.omit(Reason.TORCH_LACKS_CARD, run.facts.no_gpu)
            return None
        if run.trouble:
            raise run.trouble.error()
        job.evidence.add(first := FirstRun(original, run, job.runner.release, gpus[0].name))
        if job.case.command and not _went_wrong(run):
            job.omit(Reason.COMMAND_RAN_ONCE)
            return first
        return first if _went_wrong(run) else _look_harder(first, job)


def executed(original: Trial, job: Job, **details: Any) -> Trial:
    return card_trials.executed(replace(original, capture=True), job.options, **details)


def _look_harder(first: FirstRun, job: Job) -> FirstRun:
    """For a failure that comes and goes, or that only the sanitizer sees."""
    job.announce(Step.REPRODUCE, "It passed; repeating it, and running it under compute-sanitizer")
    seeded = [executed(first.trial, job, seed=seed) for seed in range(1, SEEDS)]
    sanitized, *repeats = job.runner.run_all([card_trials.sanitized(first.trial, job.options), *seeded])
    if trouble := next((run.trouble for run in repeats if run.trouble), None):
        raise trouble.error()
    hits = [(seed, run) for seed, run in enumerate(repeats, 1) if _went_wrong(run)]
    verdict = Verdict(Outcome.SAME) if hits else PASSES
    job.observe(Purpose.SAMPLE, Code.ORIGINAL, seeded[0], verdict, tally=(len(hits), SEEDS))
    if hits:
        return replace(first, seed=hits[0][0], run=hits[0][1], is_flaky=True)
    if refusal := sanitizer_refusal(sanitized):
        job.omit(Reason.NO_SANITIZER, refusal)
    return replace(first, run=sanitized) if fault_in(sanitized) else first


def _went_wrong(run: Run) -> bool:
    return bool(run.incidents or fault_in(run) or is_failed_check(run))
