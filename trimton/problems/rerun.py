"""Runs a finished result again, in the way in which its failure was seen."""

from trimton.model.errors import CannotRun
from trimton.model.failure import RUN_STAGE, Failure, Kind
from trimton.model.observation import Verdict
from trimton.model.options import Options
from trimton.model.result import Executed
from trimton.model.trial import INTERPRET, Run, Trial
from trimton.problems.compiler import verdicts as compiled
from trimton.problems.device import problem as on_card
from trimton.problems.interpreted import verdicts as interpreted
from trimton.runner import card_trials
from trimton.runner.machine import local_gpus

_UNDER_SANITIZER = "compute-sanitizer python"  # in the header of a script that needs it


def trial_for(script: Trial, failure: Failure, executed: Executed, options: Options) -> Trial:
    if executed is Executed.NONE:
        return script
    if executed is Executed.INTERPRETER:
        return card_trials.interpreted(script, options)
    if not local_gpus():
        raise CannotRun("This failure was seen on a real GPU, and this machine has none.")
    if failure.kind is Kind.SANITIZER or _UNDER_SANITIZER in " ".join(script.source.replace("#", "").split()):
        return card_trials.sanitized(script, options)
    return card_trials.executed(script, options, seed=0)


def classify(failure: Failure, trial: Trial, run: Run) -> Verdict:
    if run.facts.no_gpu:
        raise CannotRun(f"This machine has a GPU, but its torch ({run.facts.no_gpu}) cannot use it.")
    if trial.action == INTERPRET:
        return interpreted.classify(failure, run)
    is_at_run_time = trial.real and failure.stage == RUN_STAGE
    return on_card.classify(failure, trial, run) if is_at_run_time else compiled.classify(failure, run)
