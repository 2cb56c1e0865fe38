"""Recognises a wrong result, and compares the card with the interpreter to see whose it is."""

from collections.abc import Iterator
from typing import Any

from trimton.diagnosis.faults import is_failed_check
from trimton.diagnosis.names import difference
from trimton.model.failure import RUN_STAGE, Blame, Failure, Kind
from trimton.model.progress import Step
from trimton.model.records import FirstRun, Reason
from trimton.probe.reports import IsolatedProgram
from trimton.problems.device.comparison import Comparison, comparison_in
from trimton.problems.device.findings import CheckedInInterpreter, Difference
from trimton.problems.device.miscompile import Miscompile
from trimton.problems.device.problem import DeviceProblem
from trimton.problems.problem import Problem
from trimton.problems.wrong_result.mismatch import Mismatch
from trimton.reduce.reduction import Reduction
from trimton.reproduce.card import SEEDS, executed
from trimton.reproduce.original import run_original
from trimton.runner.job import Job

_COMPARING = "Comparing the GPU with the interpreter"
_ESSENCES = {"fault": "goes out of bounds", "race": "programs race", "difference": "differs from the interpreter"}


def recognise(first: FirstRun, job: Job) -> Problem | None:
    return FailedCheck(first, job) if first.card and is_failed_check(first.run) else None


def suspect(first: FirstRun, job: Job) -> Problem | None:
    """Many scripts only print their error."""
    if not first.card or first.run.facts.checked:
        return None
    job.announce(Step.REPRODUCE, _COMPARING)
    comparison = comparison_in(run_original(executed(first.trial, job, seed=0, explain_result="always"), job))
    if comparison.cause in ("fault", "race"):
        job.evidence.add(comparison)
    launch = comparison.launch
    if not (launch.difference and launch.isolated) or launch.hazards:
        return None
    return SilentDifference(_wrong_result(difference(launch.difference), comparison), launch.isolated, first, job)


class FailedCheck(DeviceProblem):
    def __init__(self, first: FirstRun, job: Job) -> None:
        run = first.run
        message = run.failure.message if run.failure else f"SystemExit: {run.facts.exit_message}"
        failing = executed(first.trial, job, seed=first.seed)
        super().__init__(_wrong_result(message, comparison_in(run)), failing, first, job)

    def reductions(self) -> Iterator[Reduction[Any, Any]]:
        job, first = self.job, self.first
        job.announce(Step.REDUCE, _COMPARING)
        trial = executed(first.trial, job, seed=first.seed, explain_result="failure" if first.run.failure else "always")
        if not (run := next(filter(is_failed_check, (run_original(trial, job) for _ in range(SEEDS))), None)):
            job.omit(Reason.CHECK_DID_NOT_FAIL_AGAIN, SEEDS)
            return
        comparison = comparison_in(run)
        self.diagnose(_wrong_result(self.failure.message, comparison))
        if (launch := comparison.launch).difference and launch.isolated:
            yield (reduction := Miscompile(launch.isolated, self))
            if not reduction.is_delivered:
                job.evidence.add(Difference(launch.difference, only_in_company=True))
            return
        job.evidence.add(comparison)
        if launch.finding or (comparison.cause == "agreement" and self._fails_without_compiler()):
            self.blame(Blame.KERNEL)
        if first.run.failure and not job.case.command:
            yield Mismatch(run, self)

    def _fails_without_compiler(self) -> bool:
        """Agreement clears nobody: it is of a few launches, and its tolerance may be wider than the check's."""
        self.job.announce(Step.REDUCE, "Running the script's check on the interpreter's results")
        run = run_original(executed(self.first.trial, self.job, seed=self.first.seed, interprets=True), self.job)
        obstacle = (run.facts.interpreted and run.facts.interpreted.error) or run.trouble
        if is_failed_check(run) and not obstacle and run.facts.check.lines == self.first.run.facts.check.lines:
            seen = CheckedInInterpreter(fails=True)
        elif obstacle or run.failure or run.facts.exit_message or not run.facts.ended:
            seen = CheckedInInterpreter(None, str(obstacle or "the script then ends in another way"))
        else:
            seen = CheckedInInterpreter(fails=False)
        self.job.evidence.add(seen)
        return bool(seen.fails)


class SilentDifference(DeviceProblem):
    """It is a failure only once a script of its own shows it."""

    stands_alone = False

    def __init__(self, failure: Failure, isolated: IsolatedProgram, first: FirstRun, job: Job) -> None:
        super().__init__(failure, executed(first.trial, job, seed=first.seed, explain_result="always"), first, job)
        self._isolated = isolated

    def reductions(self) -> Iterator[Reduction[Any, Any]]:
        yield (reduction := Miscompile(self._isolated, self))
        if not reduction.is_delivered:
            self.take_back()


def _wrong_result(message: str, comparison: Comparison) -> Failure:
    essence = _ESSENCES.get(comparison.cause, "differs from the reference")
    return Failure(Kind.WRONG_RESULT, RUN_STAGE, None, message, essence, comparison.kernel)
