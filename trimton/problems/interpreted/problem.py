"""Recognises what the interpreter found. It is the program's own doing, so no release or target is tried."""

from collections.abc import Iterator
from typing import Any

from trimton.diagnosis.detections import detected_failure, failed_check
from trimton.model.failure import Failure
from trimton.model.observation import Verdict
from trimton.model.records import FirstRun, Reason
from trimton.model.trial import Run, Trial
from trimton.problems.device.problem import DeviceProblem
from trimton.problems.device_fault.two_launches import two_launches
from trimton.problems.interpreted.reductions import InterpretedCrash, InterpretedMismatch
from trimton.problems.interpreted.verdicts import classify
from trimton.problems.problem import Problem
from trimton.reduce.reduction import Reduction
from trimton.runner.job import Job


def recognise(first: FirstRun, job: Job) -> Problem | None:
    failure = detected_failure(first.run)
    return InterpretedProblem(failure, first, job) if failure else None


class InterpretedProblem(DeviceProblem):
    is_bisected = False

    def __init__(self, failure: Failure, first: FirstRun, job: Job) -> None:
        super().__init__(failure, first.trial, first, job)
        found = first.run.facts.detected or failed_check(first.run)
        assert found
        self.locate(found.origin)
        job.evidence.add(found)

    def reductions(self) -> Iterator[Reduction[Any, Any]]:
        run = self.first.run
        if not (detected := run.facts.detected):
            yield from [] if self.job.case.command else [InterpretedMismatch(run, self)]
        elif detected.isolated:
            yield (crash := InterpretedCrash(detected.fault, detected.isolated, self))
            yield from two_launches(crash, detected)
        else:
            self.job.omit(Reason.LAUNCH_NOT_WRITTEN)

    def classify(self, trial: Trial, run: Run) -> Verdict:
        return classify(self.failure, run)
