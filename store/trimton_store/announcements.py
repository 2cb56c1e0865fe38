"""Puts the webhook's events into the outbox, in the transaction in which they happen."""

import secrets
from typing import Any

from sqlalchemy.orm import Session

from trimton_store.database import now, settings_of
from trimton_store.github.tables import Delivery, DeliveryState
from trimton_store.tables import Group, Repro

_OF_A_CASE = ("id", "name", "submitter", "state", "status", "summary", "error", "kind", "triton", "target", "novelty")


def announce_end(session: Session, repro: Repro) -> None:
    if not repro.retest_of:
        case = {name: getattr(repro, name) for name in _OF_A_CASE}
        case |= {"pass": repro.pass_name, "group": repro.group_id, "url": _url(session, f"cases/{repro.id}")}
        _add(session, repro, "case.finished", case=case)


def announce_fix(session: Session, repro: Repro) -> None:
    """Once a job or a retest has ended, since a bisection finds a later release before it finds the first."""
    if not (group := repro.group):
        return
    if group.fixed_in and not group.announced_fix:
        _add(session, repro, "failure.fixed", failure=_described(session, group))
    group.announced_fix = group.fixed_in


def _described(session: Session, group: Group) -> dict[str, Any]:
    return {
        "group": group.id,
        "signature": group.signature,
        "kind": group.kind,
        "pass": group.pass_name,
        "fixed_in": group.fixed_in,
        "cases": group.count,
        "url": _url(session, f"failures/{group.id}"),
    }


def _url(session: Session, path: str) -> str | None:
    return settings_of(session).page_url(path)


def _add(session: Session, repro: Repro, event: str, **subject: object) -> None:
    if settings_of(session).webhook_url:
        marker, moment = secrets.token_hex(12), now(session)
        body = {"event": event, "id": marker, "at": moment.isoformat(timespec="seconds"), **subject}
        due = {"state": DeliveryState.PENDING, "due_at": moment, "insistent": False}
        session.add(Delivery(marker=marker, issue="", announcement=body, about_id=repro.id, **due))
