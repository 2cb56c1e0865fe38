"""The reductions of a card's failures, with the interpreter in the card's place."""

from dataclasses import replace
from typing import Any

from trimton.diagnosis.detections import detected_failure, failed_check
from trimton.model.trial import Run, Trial
from trimton.problems.device.isolated import waiting
from trimton.problems.device_fault.crash import DetectedCrash
from trimton.problems.interpreted.verdicts import is_clean
from trimton.problems.wrong_result.mismatch import Mismatch
from trimton.reduce.python.program import Program
from trimton.reduce.reduction import CONFIRMATIONS
from trimton.runner import card_trials


class InterpretedCrash(DetectedCrash):
    def crashes(self, program: Program) -> bool:
        return True

    def delivered(self, program: Program) -> Trial:
        return card_trials.interpreted(replace(self._isolated.trial(waiting(program)), traced=False), self.job.options)

    def run_afresh(self, trials: list[Trial], _program: Program) -> list[Run]:
        return self.runner.run_fresh(trials)

    def is_same(self, run: Run) -> bool:
        return (seen := detected_failure(run)) is not None and seen.signature == self._failure.signature

    def passes(self, run: Run) -> bool:
        return is_clean(run)


class InterpretedMismatch(Mismatch):
    race_repeats, race_confirmations = 1, CONFIRMATIONS  # its programs always meet in the same way

    def identity(self, run: Run) -> object:
        """Small inputs have failures of their own, such as a mean over nothing."""
        wrong, failure = failed_check(run), detected_failure(run)
        if not (wrong and failure):
            return None
        clue = wrong.clue and (wrong.clue.kind, wrong.clue.line and _bare(wrong.clue.line.code))
        return failure.signature, clue, len(wrong.shape), [value in ("nan", "inf", "-inf") for value in wrong.values]

    def wrong_values(self, run: Run) -> object:
        wrong = failed_check(run)
        return wrong and (wrong.count, wrong.worst, [f"{float(value):.4g}" for value in wrong.values])

    def fails(self, run: Run) -> bool:
        return self.identity(run) == self._identity

    def passes(self, run: Run) -> bool:
        return is_clean(run)

    def races(self, run: Run) -> bool:
        return bool((wrong := failed_check(run)) and wrong.clue and wrong.clue.race)

    def trial(self, program: Program) -> Trial:
        return self.executed(program.text, fitting_kernels=None)

    def executed(self, source: str, **details: Any) -> Trial:
        script = Trial.of_script(source, self.original.target, traced=False, switches=self.original.switches)
        return card_trials.interpreted(script, self.job.options, **details)


def _bare(line: str) -> str:
    """A copy of a script is laid out anew."""
    return "".join(line.partition("#")[0].split())[:20]
