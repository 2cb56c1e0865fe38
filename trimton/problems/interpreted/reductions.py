"""The reductions of a card's failures, with the interpreter in the card's place."""

from dataclasses import replace
from typing import Any

from trimton.diagnosis.detections import detected_failure, failed_check
from trimton.model.trial import Run, Trial
from trimton.problems.device_fault.crash import DetectedCrash
from trimton.problems.interpreted.verdicts import is_clean
from trimton.problems.wrong_result.mismatch import Mismatch
from trimton.reduce.python.program import Program
from trimton.reduce.reduction import CONFIRMATIONS
from trimton.runner import card_trials

FAILING_DRAWS, PASSING_DRAWS = 2, 6


class InterpretedCrash(DetectedCrash):
    def crashes(self, program: Program) -> bool:
        return True

    def as_delivered(self, script: Trial) -> Trial:
        return card_trials.interpreted(replace(script, traced=False), self.job.options)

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

    def passes(self, program: Program) -> bool:
        return is_clean(self.runner.run(self.trial(program))) and all(
            map(is_clean, self._redrawn(program, PASSING_DRAWS))
        )

    def start(self) -> Program | None:
        start = super().start()
        self._is_steady = start is not None and self._fails_redrawn(start)
        return start

    def is_valid(self, program: Program) -> bool:
        """What fails whatever the random numbers must go on doing so, since a card draws others."""
        return (not self._is_steady or self._fails_redrawn(program)) and super().is_valid(program)

    def _fails_redrawn(self, program: Program) -> bool:
        return all(map(failed_check, self._redrawn(program, FAILING_DRAWS)))

    def _redrawn(self, program: Program, count: int) -> list[Run]:
        seeds = range(1, count + 1) if "rand" in program.text else ()
        return self.runner.run_all(self.executed(program.text, fitting_kernels=None, seed=seed) for seed in seeds)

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
