"""The record of who changed what, written in the transaction that changes it."""

from collections.abc import Collection
from enum import StrEnum

from sqlalchemy import select
from sqlalchemy.orm import Session

from trimton_store.database import now
from trimton_store.tables import AuditEvent, Token

# A token, or the name of someone who has none, such as "github:LOGIN".
Actor = Token | str
SERVICE = "trimton"


class Action(StrEnum):
    STATUS = "status"
    REGRESS = "regress"
    ASSIGN = "assign"
    LINK = "link"
    NOTE = "note"
    MERGE = "merge"
    SPLIT = "split"
    CANCEL = "cancel"
    ERASE = "erase"
    BISECT = "bisect"
    POST = "post"
    WITHHOLD = "withhold"
    CREATE_TOKEN = "create_token"
    REVOKE_TOKEN = "revoke_token"


def name_of(by: Actor) -> str:
    return by if isinstance(by, str) else by.name


def record(
    session: Session,
    by: Actor,
    action: Action,
    *,
    group_id: int | None = None,
    repro_id: str | None = None,
    before: str | None = None,
    after: str | None = None,
    text: str | None = None,
) -> AuditEvent:
    actor, token_id = name_of(by), None if isinstance(by, str) else by.id
    what = {"group_id": group_id, "repro_id": repro_id, "before": before, "after": after, "text": text}
    session.add(event := AuditEvent(at=now(session), actor=actor, token_id=token_id, action=action, **what))
    return event


def list_events(
    session: Session,
    limit: int,
    before: int | None = None,
    *,
    groups: Collection[int] | None = None,
    **equal: str | None,
) -> list[AuditEvent]:
    """Newest first. `equal` is by column."""
    query = select(AuditEvent).filter_by(**{name: value for name, value in equal.items() if value})
    if groups is not None:
        query = query.where(AuditEvent.group_id.in_(groups))
    if before is not None:
        query = query.where(AuditEvent.id < before)
    return list(session.scalars(query.order_by(AuditEvent.id.desc()).limit(limit)))
