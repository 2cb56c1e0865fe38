"""Who may send a delivery, and when. Like a job, it is leased, and only its newest attempt can write."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, exists, or_, select
from sqlalchemy.orm import Session, aliased

from trimton_store.database import now, take_turn
from trimton_store.github.tables import Delivery, DeliveryState, Pace
from trimton_store.leases import LeaseLost

# At most 40 + 7.5 writes in any minute and 40 + 450 in any hour, where GitHub allows 80 and 500.
WRITE_INTERVAL = timedelta(seconds=8)
BURST = 40
LONGEST_BACKOFF_SECONDS = 3600
MAX_FAILURES = 36  # about a day


@dataclass(frozen=True)
class Turn:
    delivery_id: int
    marker: str  # SQLite gives the id of an erased row to the next
    attempt: int
    seconds: float


def claim(session: Session, seconds: float) -> Turn | None:
    """Someone waits for the answer to a command, so it goes first, and the writes after it make up for its own."""
    pace, other = _pace(session), aliased(Delivery)
    # One writer to an issue at a time, or two cases of a failure could each post its comment.
    is_busy = exists().where(other.thread == Delivery.thread, other.lease_until >= now(session))
    if delivery := _next_due(session, Delivery.command.is_not(None)):
        earliest = pace.paused_until
    elif delivery := _next_due(session, Delivery.announcement.is_(None) & ~is_busy):
        earliest = next_write(pace)
    else:
        return None
    return None if earliest > now(session) else _lease(session, delivery, seconds)


def claim_announcement(session: Session, seconds: float) -> Turn | None:
    delivery = _next_due(session, Delivery.announcement.is_not(None))
    return _lease(session, delivery, seconds) if delivery else None


def next_write(pace: Pace) -> datetime:
    return max(pace.paused_until, pace.booked_until - BURST * WRITE_INTERVAL)


def hold(session: Session, turn: Turn) -> Delivery:
    """Renews the lease, and locks the delivery until the transaction ends."""
    mine = select(Delivery).filter_by(id=turn.delivery_id, marker=turn.marker, attempt=turn.attempt)
    if not (delivery := session.scalar(mine.where(Delivery.lease_until.is_not(None)).with_for_update())):
        raise LeaseLost
    delivery.lease_until = now(session) + timedelta(seconds=turn.seconds)
    return delivery


def settle(delivery: Delivery, state: DeliveryState, error: str | None = None) -> None:
    """Ends the turn. A change that came meanwhile is still due."""
    delivery.lease_until, delivery.failures, delivery.error, delivery.command = None, 0, error, None
    if state == DeliveryState.FAILED or not delivery.changed:
        delivery.state, delivery.due_at = state, None


def halt(delivery: Delivery, state: DeliveryState, error: str | None = None) -> None:
    """From outside a turn. A worker that is on its way must not write."""
    delivery.attempt, delivery.changed = delivery.attempt + 1, False
    settle(delivery, state, error)


def postpone(session: Session, delivery: Delivery, error: str, seconds: float) -> None:
    if delivery.failures >= MAX_FAILURES:
        settle(delivery, DeliveryState.FAILED, f"Gave up after {delivery.failures + 1} tries. {error}")
        return
    delivery.lease_until, delivery.failures, delivery.error = None, delivery.failures + 1, error
    delivery.due_at = now(session) + timedelta(seconds=seconds)


def backoff(delivery: Delivery, first_seconds: float) -> float:
    return min(first_seconds * 2.0**delivery.failures, LONGEST_BACKOFF_SECONDS)


def pause_all(session: Session, seconds: float) -> None:
    pace = _pace(session)
    pace.paused_until = max(pace.paused_until, now(session) + timedelta(seconds=seconds))


def book_write(session: Session) -> None:
    pace = _pace(session)
    pace.booked_until = max(pace.booked_until, now(session)) + WRITE_INTERVAL


def _pace(session: Session) -> Pace:
    take_turn(session, "github pace")
    if not (pace := session.get(Pace, 1)):
        session.add(pace := Pace(id=1, paused_until=now(session), booked_until=now(session)))
    return pace


def _next_due(session: Session, of_kind: ColumnElement[bool]) -> Delivery | None:
    moment = now(session)
    free = or_(Delivery.lease_until.is_(None), Delivery.lease_until < moment)
    due = select(Delivery).where(Delivery.due_at <= moment, free, of_kind).order_by(Delivery.due_at)
    return session.scalar(due.limit(1).with_for_update(skip_locked=True, of=Delivery))


def _lease(session: Session, delivery: Delivery, seconds: float) -> Turn:
    delivery.attempt, delivery.changed = delivery.attempt + 1, False
    delivery.lease_until = now(session) + timedelta(seconds=seconds)
    return Turn(delivery.id, delivery.marker, delivery.attempt, seconds)
