"""Executes, in the checking interpreter, a script whose kernels all compile and that no card can run."""

from dataclasses import replace
from typing import Any

from trimton.diagnosis.detections import detected_failure
from trimton.model.errors import TrimtonError
from trimton.model.failure import Kind
from trimton.model.progress import Step
from trimton.model.records import FirstRun, InterpretedRun
from trimton.model.trial import Run, Trial
from trimton.model.trouble import Trouble
from trimton.reproduce.original import run_original
from trimton.runner import card_trials
from trimton.runner.job import Job
from trimton.runner.runner import Interrupted

BUDGET_SHARE = 0.25


def interpreted(original: Trial, job: Job, **details: Any) -> Trial:
    seconds = min(card_trials.INTERPRETER_SECONDS, BUDGET_SHARE * job.runner.seconds_left)
    return card_trials.interpreted(original, job.options, explain_seconds=seconds, **details)


def reproduce_in_interpreter(first: FirstRun, job: Job) -> FirstRun | None:
    """None where it finds nothing."""
    facts = first.run.facts
    if not facts.launched or first.release.startswith("2.") or job.runner.is_in_overtime:
        return None
    job.announce(Step.REPRODUCE, "Every kernel compiles; executing them in the interpreter")
    misfits = {each.origin.kernel for each in facts.launches if not each.compiled}
    # Where the script was steered, it may now come to launches that have not been compiled.
    fitting = [] if first.run.gaps else sorted(facts.compiled_kernels - misfits)
    details = {"traces": facts.read_output, "fitting_kernels": fitting}
    trial = interpreted(first.trial, job, **details)
    try:
        run = run_original(trial, job)
    except TrimtonError as error:  # that all compiles still stands
        run = Run(trouble=Trouble.of(error))
    except Interrupted:
        if job.runner.was_stopped:
            raise
        return None
    if detected_failure(run):
        job.evidence.add(found := FirstRun(trial, run, first.release))
        return found
    if compiling := tuple(each for each in run.incidents if each.failure.kind is not Kind.HOST_ERROR):
        trial = replace(trial, details={**trial.details, "fitting_kernels": ()})
        job.evidence.add(found := FirstRun(trial, replace(run, incidents=compiling), first.release))
        return found
    job.evidence.add(InterpretedRun(run))
    return None
