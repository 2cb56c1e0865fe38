"""Recognises a fault, and asks the interpreter whose it is."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

from trimton.diagnosis.detections import detected_failure
from trimton.diagnosis.faults import Fault, fault_in
from trimton.model.failure import Kind
from trimton.model.observation import Verdict
from trimton.model.progress import Step
from trimton.model.records import FirstRun, Reason
from trimton.model.result import Outcome
from trimton.model.trial import Run, Trial
from trimton.probe.detections import DetectedFault
from trimton.probe.reports import Explanation
from trimton.probe.request import FaultQuery
from trimton.problems.device.findings import FaultingOperation, LongLaunch, Source
from trimton.problems.device.problem import DeviceProblem, classify
from trimton.problems.device_fault.compiled_fault import CompiledFault
from trimton.problems.device_fault.crash import Crash, DetectedCrash, also_check
from trimton.problems.device_fault.two_launches import two_launches
from trimton.problems.problem import Problem
from trimton.reduce.reduction import Reduction
from trimton.reproduce.card import executed
from trimton.reproduce.interpreter import interpreted
from trimton.reproduce.original import run_original
from trimton.runner import card_trials
from trimton.runner.job import Job

_SYMPTOMS = {
    Kind.DEVICE_ASSERT: "assert",
    Kind.KERNEL_HANG: "loop",
    Kind.MISALIGNED: "misaligned",
    Kind.SANITIZER: "overrun",
}


def recognise(first: FirstRun, job: Job) -> Problem | None:
    fault = fault_in(first.run) if first.card else None
    return FaultProblem(fault, first, job) if fault else None


class FaultProblem(DeviceProblem):
    def __init__(self, fault: Fault, first: FirstRun, job: Job) -> None:
        if fault.failure.kind is Kind.SANITIZER:
            failing = card_trials.sanitized(first.trial, job.options)
        else:
            failing = executed(first.trial, job, seed=first.seed)
        super().__init__(fault.failure, failing, first, job)
        self._fault = fault
        if fault.origin:
            self.locate(fault.origin)

    def reductions(self) -> Iterator[Reduction[Any, Any]]:
        job, first, failure = self.job, self.first, self.failure
        if not failure.kernel:
            yield from self._found_without_card(Reason.NO_KERNEL_FAULTED)
            return
        if failure.kind is Kind.KERNEL_HANG:
            job.evidence.add(LongLaunch(self._fault.launch, job.options.hang_seconds))
        job.announce(Step.REDUCE, "Looking for the faulting operation in the interpreter")
        symptom = _SYMPTOMS.get(failure.kind, "crash")
        asked = asdict(
            FaultQuery(failure.kernel, self._fault.launch, self._fault.programs, symptom, also_check(failure))
        )
        run = run_original(card_trials.executed(first.trial, job.options, seed=first.seed, explain_fault=asked), job)
        if not (explanation := run.facts.explanation):
            job.omit(Reason.LAUNCH_NOT_CAPTURED, f" ({run.trouble})" if run.trouble else "")
        elif not explanation.fault:
            yield from self._suspect_compiler(explanation)
        elif failure.kind is Kind.KERNEL_HANG and "atomics" in explanation.hazards:
            # It may be waiting for another program, and alone it would wait for ever on any GPU.
            job.omit(Reason.NO_FAULT_IN_INTERPRETER)
        else:
            yield (crash := Crash(explanation.fault, explanation.programs[0], self))
            if crash.is_delivered and (detected := self._detect()):
                self._trace(detected)
                yield from two_launches(crash, detected)

    def _detect(self) -> DetectedFault | None:
        """The same fault in the checking interpreter, which sees Inductor's launches and follows values back."""
        if self.hangs or self.job.runner.is_in_overtime:
            return None
        self.job.announce(Step.REDUCE, "Following the fault to its source")
        run = run_original(interpreted(self.first.trial, self.job, traces=False, fitting_kernels=None), self.job)
        seen, ours = detected_failure(run), self.failure
        if not (seen and seen.kind is ours.kind and ours.kernel in (None, seen.kernel)):
            return None
        return run.facts.detected if seen.kind is not Kind.DEVICE_ASSERT or seen.essence in ours.message else None

    def _trace(self, detected: DetectedFault) -> None:
        self.locate(detected.origin)
        self.job.evidence.add(Source(detected))

    def _found_without_card(self, otherwise: Reason, detail: str = "") -> Iterator[Reduction[Any, Any]]:
        """The card still has the last word on the reduced script."""
        if not ((detected := self._detect()) and detected.isolated):
            self.job.omit(otherwise, detail)
            return
        self.is_bisected = bool(self.failure.kernel)  # another release gets another kernel from its own torch
        essence = detected.fault.subject if detected.fault.operation == "assert" else self.failure.essence
        self.diagnose(replace(self.failure, function=detected.origin.kernel, essence=essence))
        self.job.evidence.add(FaultingOperation(detected.fault))
        self._trace(detected)
        yield (crash := DetectedCrash(detected.fault, detected.isolated, self))
        yield from two_launches(crash, detected)

    def classify(self, trial: Trial, run: Run) -> Verdict:
        """Under `torch.compile` a card names no kernel."""
        verdict = classify(self._fault.failure, trial, run)
        return verdict if verdict.outcome is Outcome.SAME else super().classify(trial, run)

    def _suspect_compiler(self, explanation: Explanation) -> Iterator[Reduction[Any, Any]]:
        for suspect in explanation.programs:
            yield (reduction := CompiledFault(suspect, self))
            if reduction.is_delivered:
                return
        if explanation.error:
            yield from self._found_without_card(Reason.FAULT_NOT_FOUND, explanation.error)
        else:
            self.job.omit(Reason.NO_FAULT_IN_INTERPRETER)
