"""Answers the engine's question whether a failure is known. It runs in the transaction that holds the job."""

from collections.abc import Callable

from sqlalchemy.orm import Session

from trimton.model.result import Bisection
from trimton.report.document import ResultDocument
from trimton_store import precedents
from trimton_store.browsing import output_files
from trimton_store.database import take_turn
from trimton_store.leases import requeue
from trimton_store.queues import CPU
from trimton_store.results import finish, write_log
from trimton_store.tables import Repro, State
from trimton_worker.messages import Answer, Earlier, Question
from trimton_worker.process import Inbox

NOT_AGAIN = "The upload, or its minimized result, did not fail the same way again."
RENDERED = ("report.md", "result.json")


def answer(session: Session, repro: Repro, question: Question, store_findings: Callable[[], None]) -> Answer:
    """It may park the job instead, while another reduces the same launch."""
    take_turn(session, "groups")
    # A card that confirms the interpreter's finding keeps its key, so that the next such finding needs no card.
    if repro.queue == CPU or not repro.launch_key:
        repro.launch_key = question.launch_key
    repro.script_key, repro.reused_from = question.script_key, None
    store_findings()
    keys = (question.launch_key, question.script_key)
    if source := None if repro.is_rerun else precedents.finished_precedent(session, repro, *keys):
        repro.reused_from = source.id
        write_log(session, repro, f"Case {source.id} has reduced this launch, so its result is used.")
        needs_bisection = repro.bisect and not source.bisect and precedents.lacks_bisection(source)
        return Answer(earlier=_earlier(session, source, question, needs_bisection))
    if repro.stop_at_known and precedents.is_reduced_elsewhere(session, repro):
        write_log(session, repro, f"This is failure {repro.group_id}, which is known, so nothing is reduced.")
        return Answer(is_known=True)
    if other := None if repro.is_rerun else precedents.running_precedent(session, repro, question.launch_key):
        repro.waits_for = other.id
        requeue(session, repro, repro.queue, f"Case {other.id} is reducing this launch, so the job waits for it.")
    return Answer()


def follow_bisection(session: Session, repro: Repro, inbox: Inbox, store_findings: Callable[[], None]) -> Answer | None:
    """The stored result stays as it is until the engine has taken it up, and has ended with a bisection."""
    found = inbox.findings.document if inbox.findings else None
    if found and found.bisection != Bisection() and inbox.is_answered and inbox.ended and not found.trouble:
        store_findings()
    elif inbox.question and found and _signature(found) == _signature(repro.result):
        own = _earlier(session, repro, inbox.question, needs_bisection=True)
        return Answer(earlier=own.model_copy(update={"is_own": True, "is_same_script": True}))
    elif inbox.question or (inbox.ended and not inbox.error):
        finish(session, repro, State.FAILED, (found and found.trouble) or NOT_AGAIN)
    return None


def _signature(result: ResultDocument | None) -> str | None:
    return result.failure.signature if result and result.failure else None


def _earlier(session: Session, source: Repro, question: Question, needs_bisection: bool) -> Earlier:
    assert source.result
    files = {name: text for name, text in output_files(session, source).items() if name not in RENDERED}
    is_same = source.script_key == question.script_key
    return Earlier(document=source.result, files=files, is_same_script=is_same, needs_bisection=needs_bisection)
