"""What a run in the checking interpreter says about a failure at run time."""

from trimton.diagnosis.detections import detected_failure
from trimton.model.failure import Failure
from trimton.model.observation import PASSES, Doubt, Verdict
from trimton.model.result import Outcome
from trimton.model.trial import Run
from trimton.problems.compiler import verdicts


def classify(expected: Failure, run: Run) -> Verdict:
    if seen := detected_failure(run):
        return Verdict(Outcome.SAME if seen.signature == expected.signature else Outcome.OTHER, seen)
    if run.incidents:
        return verdicts.classify(expected, run)
    return verdicts.unfinished(run) or (PASSES if is_clean(run) else Verdict.unavailable(Doubt.NOT_INTERPRETED))


def is_clean(run: Run) -> bool:
    """Every program was executed, every access checked, and every comparison held."""
    seen, facts = run.facts.coverage, run.facts
    if not (seen and run.passed) or facts.detected or facts.wrong_values or facts.exit_message:
        return False
    return 0 < seen.launches == seen.whole_launches and not (seen.unknown_accesses or seen.open_checks or seen.ended_by)
