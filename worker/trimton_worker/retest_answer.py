"""What a retest's job says about the failure that it was given."""

from trimton.model.failure import RUN_STAGE
from trimton.model.result import Outcome
from trimton.report.document import ResultDocument
from trimton.report.owner import Owner
from trimton_store.tables import UNFINISHED, Repro

Answer = tuple[Outcome, str]


def answer_of(job: Repro, source: Repro) -> Answer | None:
    """None while it is too early to say. The first result is enough: nothing needs reducing again."""
    assert source.result  # it was the smallest case of a group
    if job.result and (answer := _answer(job.result, source.result, job.state in UNFINISHED)):
        return answer
    if job.state in UNFINISHED:
        return None
    return Outcome.UNAVAILABLE, job.error or job.summary or "The retest was cancelled."


def _answer(now: ResultDocument, before: ResultDocument, goes_on: bool) -> Answer | None:
    assert before.failure
    # What only a card has shown, only a card can tell apart from another failure, or show to be gone.
    lacks_card = before.failure.stage == RUN_STAGE and now.environment.simulated and not before.environment.simulated
    if failure := now.failure:
        if failure.to_failure().resembles(before.failure.to_failure()):
            return Outcome.SAME, failure.message
        if lacks_card and failure.stage == RUN_STAGE:
            return None if goes_on else (Outcome.UNAVAILABLE, failure.message)
        return Outcome.UNAVAILABLE if now.owner is Owner.INSTALLATION else Outcome.OTHER, failure.message
    if not now.bisection.releases or (lacks_card and goes_on):
        return None
    seen = now.bisection.releases[0]
    if seen.outcome is Outcome.PASSES and (doubt := _doubt(now, before)):
        return Outcome.UNAVAILABLE, doubt
    # An error that the engine did not take for the script's own is not held against the release.
    return Outcome.UNAVAILABLE if seen.outcome is Outcome.OTHER else seen.outcome, seen.message


def _doubt(now: ResultDocument, before: ResultDocument) -> str | None:
    """Why a run that passed shows no fix."""
    if not now.stats.finished:
        return now.summary
    if now.environment.simulated and not before.environment.simulated:
        return "The failure was seen on a real GPU, and this run had none."
    if now.environment.target != before.environment.target:
        return f"It ran on {now.environment.target}, and the failure was seen on {before.environment.target}."
    if before.confirmation.same < before.confirmation.runs:
        return "The failure comes and goes, so a run without it shows no fix."
    return None
