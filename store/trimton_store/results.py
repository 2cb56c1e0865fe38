"""Writes what a job finds. Each function takes a row that the transaction has locked."""

from collections.abc import Mapping

from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session

from trimton.report.document import ResultDocument
from trimton_store.announcements import announce_end, announce_fix
from trimton_store.database import now
from trimton_store.derived import BISECTED, SCRIPT, derive, script_of
from trimton_store.github.outbox import note_change
from trimton_store.groups import regroup
from trimton_store.tables import Artifact, Cell, LogLine, Repro, Sample, State

MAX_LOG_LINES = 1000  # of progress, for one job
AXES = ("releases", "targets", "passes")
OF_A_CELL = ("value", "outcome", "message", "original")


def store_progress(session: Session, repro: Repro, step: str, message: str, trials: int, seconds: float) -> None:
    if message and message != repro.message and _log_length(session, repro) < MAX_LOG_LINES:
        write_log(session, repro, message)
    repro.step, repro.message, repro.trials, repro.seconds = step, message, trials, seconds


def store_result(
    session: Session, repro: Repro, document: ResultDocument, files: Mapping[str, str], quoted_script: str | None
) -> None:
    """The best result so far, in place of the one before it. It is final once `finish` follows."""
    repro.result, repro.quoted_script = document, quoted_script
    _sample_size(session, repro, document)
    repro.trials, repro.seconds = max(repro.trials, document.stats.trials), max(repro.seconds, document.stats.seconds)
    derive(repro, files.get(SCRIPT, ""))
    for table in (Artifact, Cell):
        session.execute(delete(table).where(table.repro_id == repro.id))
    session.add_all(Artifact(repro_id=repro.id, name=name, content=content) for name, content in files.items())
    session.add_all(
        Cell(repro_id=repro.id, axis=axis, **{name: getattr(cell, name) for name in OF_A_CELL})
        for axis in AXES
        for cell in getattr(document.bisection, axis)
    )
    _changed(session, repro)


def finish(session: Session, repro: Repro, state: State, error: str | None = None) -> None:
    if repro.bisects_later:  # However that ends, the case has the result that it had.
        if state != State.DONE:
            write_log(session, repro, f"The bisection failed: {error}" if error else "The bisection was cancelled.")
        state, error, repro.bisects_later, repro.bisect = State.DONE, None, False, repro.completeness > BISECTED
    repro.state, repro.error, repro.finished_at = state, error, now(session)
    repro.lease_until = repro.step = repro.waits_for = None
    write_log(session, repro, f"Failed: {error}" if error else f"{state.capitalize()}.")
    if error:
        derive(repro, script_of(session, repro))
    _changed(session, repro)
    announce_end(session, repro)
    announce_fix(session, repro)


def write_log(session: Session, repro: Repro, text: str) -> None:
    session.add(LogLine(repro_id=repro.id, at=now(session), text=text))


def _changed(session: Session, repro: Repro) -> None:
    """What must be written in the same transaction as any result, partial or final, and as any ending."""
    regroup(session, repro, repro.result)
    note_change(session, repro)


def _log_length(session: Session, repro: Repro) -> int:
    return session.execute(select(func.count()).where(LogLine.repro_id == repro.id)).scalar_one()


def _sample_size(session: Session, repro: Repro, document: ResultDocument) -> None:
    size = document.size
    newest = select(Sample.size).where(Sample.repro_id == repro.id).order_by(Sample.id.desc())
    last = session.scalar(newest.limit(1))
    if last is None and size.before is not None:
        session.add(Sample(repro_id=repro.id, seconds=0, size=(last := size.before)))
    if size.after not in (None, last):
        session.add(Sample(repro_id=repro.id, seconds=document.stats.seconds, size=size.after))
