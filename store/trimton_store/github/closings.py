"""What closing or reopening a failure's issue does to the failure."""

from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from trimton_store import triage
from trimton_store.github.tables import Delivery
from trimton_store.tables import Group, Triage

# Nobody means to fix these, so the next occurrence must not open the issue again.
DISMISSALS = ("not_planned", "duplicate")


def status_after(state: str, reason: str | None) -> Triage:
    return Triage.OPEN if state == "open" else Triage.IGNORED if reason in DISMISSALS else Triage.RESOLVED


def note_state(session: Session, issue_id: int, status: Triage, at: datetime, by: str) -> Group | None:
    """None if the issue is no failure's, or the event is old: GitHub sends them in any order, and again on request."""
    ours = select(Delivery).filter_by(issue_id=issue_id).order_by(Delivery.id.desc()).limit(1)
    if not (opening := session.scalar(ours)) or not opening.failure_id:
        return None
    group = triage.lock_group(session, opening.failure_id)
    session.refresh(opening, with_for_update=True)
    if opening.noted_at and at <= opening.noted_at:
        return None
    opening.noted_at = at
    triage.set_status(
        session, group, status, by, f"{opening.issue} was {'reopened' if status == Triage.OPEN else 'closed'}."
    )
    return group
