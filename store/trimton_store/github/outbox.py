"""Puts comments into the outbox, in the transaction that gives the reason for them. Nothing here calls GitHub."""

from dataclasses import asdict, dataclass
from datetime import timedelta

from sqlalchemy import false, select
from sqlalchemy.orm import Session

from trimton.model.progress import Step
from trimton.model.result import Status
from trimton_store.database import now, take_turn
from trimton_store.github.openings import note_ending
from trimton_store.github.tables import Delivery, DeliveryState, new_delivery
from trimton_store.tables import UNFINISHED, Repro, State

# Bisection brings news several times a second, and GitHub allows a write every seven.
EDIT_INTERVAL = timedelta(seconds=15)


@dataclass(frozen=True)
class Command:
    """A `/minimize` comment, with the issue as its author saw it."""

    author: str
    arguments: str
    remarks: str  # the comment's other lines
    title: str
    body: str
    reporter: str = ""  # who opened the issue


def note_change(session: Session, repro: Repro) -> None:
    note_ending(session, repro)
    if not repro.github_issue:
        return
    delivery = delivery_for(session, repro, repro.github_issue)
    if delivery.state in (DeliveryState.FAILED, DeliveryState.CANCELLED) or not has_news(repro, delivery):
        return
    if not delivery.failures and (repro.state != State.RUNNING or not (delivery.may_exist or delivery.digest)):
        delivery.due_at = now(session)
    elif not delivery.failures and not delivery.changed:
        delivery.due_at = now(session) + EDIT_INTERVAL
    delivery.state, delivery.changed = DeliveryState.PENDING, True


def has_news(repro: Repro, delivery: Delivery) -> bool:
    """A script that is still shrinking is not worth a notification."""
    if repro.state in UNFINISHED:
        return repro.status == Status.NEEDS_GPU or (bool(repro.status) and repro.step in (Step.MLIR, Step.BISECT))
    return repro.state == State.DONE or delivery.insistent or delivery.may_exist


def delivery_for(session: Session, repro: Repro, issue: str) -> Delivery:
    """Locked, and made if need be. The transaction must have locked `repro`."""
    if delivery := session.scalar(select(Delivery).filter_by(repro_id=repro.id).with_for_update()):
        return delivery
    delivery = new_delivery(issue, repro_id=repro.id, state=DeliveryState.WAITING, insistent=False)
    session.add(delivery)
    session.flush()
    return delivery


def add_command(session: Session, issue: str, command: Command, *, event_id: str | None, comment_id: int) -> bool:
    """Whether it is new. The event's id is not signed, so the comment's counts too."""
    take_turn(session, "github command")
    same_event = Delivery.event_id == event_id if event_id else false()
    if session.scalar(select(Delivery.id).where(same_event | (Delivery.command_id == comment_id))):
        return False
    origin = {"event_id": event_id, "command_id": comment_id, "command": asdict(command)}
    origin["marker"] = f"command-{comment_id}"
    session.add(new_delivery(issue, state=DeliveryState.PENDING, due_at=now(session), insistent=True, **origin))
    return True
