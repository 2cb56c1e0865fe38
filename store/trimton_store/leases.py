"""Who may work on a job. A job runs at least once, and only its newest attempt can write."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, delete, exists, func, select
from sqlalchemy.orm import Session, aliased

from trimton_store.database import now
from trimton_store.results import finish, write_log
from trimton_store.tables import Repro, Sample, State

# Beyond this, the job itself is probably what kills its workers.
MAX_REQUEUES = 3


@dataclass(frozen=True)
class Lease:
    repro_id: str
    attempt: int
    seconds: float


class LeaseLost(Exception):
    """The job was cancelled, erased, or given to another worker."""


def claim(session: Session, queues: Collection[str], worker: str, seconds: float) -> Lease | None:
    """Submitters take turns, and each one's jobs go oldest first."""
    awaited = aliased(Repro)
    is_waiting = exists().where(awaited.id == Repro.waits_for, awaited.state == State.RUNNING)
    ready = (Repro.state == State.QUEUED, Repro.queue.in_(queues), ~is_waiting)
    oldest = select(Repro).where(*ready).order_by(Repro.number).limit(1).with_for_update(skip_locked=True)
    jobs = (session.scalar(oldest.filter_by(submitter=name)) for name in _in_turn(session, ready))
    if not (repro := next(filter(None, jobs), None)):
        return None
    repro.waits_for = None
    repro.state, repro.worker, repro.attempt = State.RUNNING, worker, repro.attempt + 1
    repro.started_at = now(session)
    repro.lease_until = repro.started_at + timedelta(seconds=seconds)
    if not repro.bisects_later:
        session.execute(delete(Sample).where(Sample.repro_id == repro.id))  # this attempt's clock starts at zero
    write_log(session, repro, f"Started on {worker}.")
    return Lease(repro.id, repro.attempt, seconds)


def _in_turn(session: Session, ready: Iterable[ColumnElement[bool]]) -> list[str]:
    """Who has the fewest jobs running comes first, and of those, who was served longest ago."""
    waiting = select(Repro.submitter, func.min(Repro.number).label("oldest")).where(*ready).group_by(Repro.submitter)
    each = waiting.subquery()
    theirs = Repro.submitter == each.c.submitter
    running = select(func.count()).where(theirs, Repro.state == State.RUNNING).scalar_subquery()
    served = select(func.max(Repro.started_at)).where(theirs).scalar_subquery()
    return list(session.scalars(select(each.c.submitter).order_by(running, served.nulls_first(), each.c.oldest)))


def hold(session: Session, lease: Lease) -> Repro:
    """Renews the lease, and locks its job until the transaction ends. Every write by a worker starts here."""
    mine = select(Repro).filter_by(id=lease.repro_id, attempt=lease.attempt, state=State.RUNNING)
    if not (repro := session.scalar(mine.with_for_update())):
        raise LeaseLost
    repro.lease_until = now(session) + timedelta(seconds=lease.seconds)
    return repro


def requeue(session: Session, repro: Repro, queue: str, reason: str) -> None:
    repro.state, repro.queue = State.QUEUED, queue
    repro.worker = repro.lease_until = repro.step = None
    write_log(session, repro, reason)


def sweep(session: Session) -> None:
    """Takes jobs back from workers that have gone silent."""
    expired = select(Repro).where(Repro.state == State.RUNNING, Repro.lease_until < now(session))
    for repro in session.scalars(expired.with_for_update(skip_locked=True)).all():
        repro.losses += 1
        if repro.losses > MAX_REQUEUES:
            error = f"Workers were lost {repro.losses} times on this job. It may need more memory than they have."
            finish(session, repro, State.FAILED, error)
        else:
            requeue(session, repro, repro.queue, f"{repro.worker} went silent, so the job is queued again.")
