"""Tries each unfixed group's smallest reproducer on the newest release, unless it has been tried there.

A retest is an ordinary job, so it is queued and confined like any other. Once it has an answer, it is erased.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import timedelta

from sqlalchemy import ColumnElement, exists, or_, select, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from trimton.model.errors import BadInput
from trimton.model.result import Outcome
from trimton.toolchains.allowed import allowed_releases
from trimton.toolchains.releases import cached_releases, known_releases
from trimton_store.announcements import announce_fix
from trimton_store.database import now, take_turn
from trimton_store.fixes import mark_fix, release_order
from trimton_store.queues import CPU
from trimton_store.results import write_log
from trimton_store.submissions import Store, Submission, understand
from trimton_store.tables import UNFINISHED, Artifact, Group, Repro, Retest, State, Triage
from trimton_store.upkeep import repeating
from trimton_worker.retest_answer import answer_of

SUBMITTER = "retest"
REPRODUCERS = ("minimized.py", "reproducer.mlir")  # the first that a case has
# A release that could not be fetched or run today may work tomorrow.
RETRY_AFTER = timedelta(days=1)
# A burst of uploads may still bring a smaller case, or a bisection that has the answer.
SETTLING = timedelta(minutes=2)
UNFIXED = Group.fixed_in.is_(None) & Group.merged_into.is_(None)


def retesting(store: Store) -> AbstractContextManager[None]:
    """In a thread of its own, since a slow package index must not delay a worker's signs of life."""
    return repeating(lambda: retest(store, _releases), store.settings.upkeep_seconds)


def _releases() -> list[str]:
    return allowed_releases(known_releases(), cached_releases())[0]


def retest(store: Store, releases: Callable[[], Sequence[str]]) -> None:
    with store.database.write() as session:
        _settle(session)
        any_unfixed = session.scalar(select(exists().where(UNFIXED)))
    # Outside a transaction, because it may have to ask the package index.
    if any_unfixed and (known := releases()):
        with store.database.write() as session:
            _start_next(store, session, known[-1])


def _settle(session: Session) -> None:
    jobs = session.scalars(select(Repro).where(Repro.retest_of.is_not(None)).with_for_update(skip_locked=True)).all()
    # Cases are locked before groups, as everywhere else.
    sources = select(Repro).where(Repro.id.in_([job.retest_of for job in jobs])).order_by(Repro.number)
    by_id = {source.id: source for source in session.scalars(sources.with_for_update())}
    for job in jobs:
        source = by_id.get(job.retest_of or "")
        if source and (answer := answer_of(job, source)):
            _record(session, source, job.environment.triton or "", *answer)
        if not source or answer:
            session.delete(job)


def _start_next(store: Store, session: Session, release: str) -> None:
    take_turn(session, "groups")
    session.execute(update(Group).where(UNFIXED, Group.newest_when_found.is_(None)).values(newest_when_found=release))
    # One waits at a time, so that people's own jobs never queue behind all of them.
    waiting = exists().where(Repro.retest_of.is_not(None), Repro.state == State.QUEUED, Repro.queue == CPU)
    if session.scalar(select(waiting)) or not (source := _due(session, release)):
        return
    try:
        submission = _submission(session, source, release)
        store.enqueue(session, submission, understand(submission), SUBMITTER, rerun=True).retest_of = source.id
    except BadInput as error:
        _record(session, source, release, Outcome.UNAVAILABLE, str(error))
    else:
        _note(session, source, release, Outcome.UNAVAILABLE, "The retest has not finished.")


def _due(session: Session, release: str) -> Repro | None:
    answered = or_(Retest.outcome != Outcome.UNAVAILABLE, Retest.at > now(session) - RETRY_AFTER)
    jobs = select(Repro.retest_of).where(Repro.retest_of.is_not(None)).correlate(None)
    due = (
        select(Repro)
        .join(Group, Group.smallest_id == Repro.id)
        .where(
            UNFIXED,
            Group.status != Triage.IGNORED,
            _before(session, Group.newest_when_found, release) | (Group.first_seen < now(session) - SETTLING),
            _before(session, Group.tested_through, release),
            Repro.state.not_in(UNFINISHED),
            Repro.id.not_in(jobs),
            exists().where(Artifact.repro_id == Repro.id, Artifact.name.in_(REPRODUCERS)),
            ~exists().where(Retest.repro_id == Repro.id, Retest.release == release, answered),
        )
    )
    return session.scalar(due.order_by(Group.last_seen.desc()).limit(1).with_for_update(of=Repro, skip_locked=True))


def _before(session: Session, column: InstrumentedAttribute[str | None], release: str) -> ColumnElement[bool]:
    """A database would put 3.10.0 before 3.9.0."""
    values = session.scalars(select(column).where(UNFIXED).distinct())
    return column.in_([value for value in values if release_order(value) < release_order(release)])


def _submission(session: Session, source: Repro, release: str) -> Submission:
    file = next(filter(None, (session.get(Artifact, (source.id, name)) for name in REPRODUCERS)))
    hints = replace(Submission.of(source).hints, triton=release, gpu=source.target, pick=1)
    return Submission(file.name, file.content.encode(), hints, bisect=False, mlir=False)


def _record(session: Session, source: Repro, release: str, outcome: Outcome, message: str) -> None:
    _note(session, source, release, outcome, message)
    write_log(session, source, f"Retested on Triton {release}: {outcome}.")
    take_turn(session, "groups")
    if source.group:
        mark_fix(session, source.group)
        announce_fix(session, source)


def _note(session: Session, source: Repro, release: str, outcome: Outcome, message: str) -> None:
    session.merge(Retest(repro_id=source.id, release=release, outcome=outcome, message=message, at=now(session)))
