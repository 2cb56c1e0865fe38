"""What the routes for failures give."""

from datetime import date, datetime

from pydantic import Field
from sqlalchemy.orm import Session

from trimton.model.failure import Kind
from trimton.model.result import Outcome
from trimton_app.repros.views import Listed, Tags, Versions, View
from trimton_store.audit import Action
from trimton_store.browsing import daily_counts, first_and_last
from trimton_store.tables import AuditEvent, Group, Repro, Triage
from trimton_store.triage import merged_numbers

DAYS = 30


class FailureSummary(View):
    id: int
    status: Triage
    regressed_by: str | None = Field(description="The case that opened it again, until its status is next set.")
    assignee: str | None
    upstream_issue: str | None
    kind: Kind
    stage: str | None
    pass_name: str | None = Field(serialization_alias="pass")
    message: str
    signature: str
    origin: str | None = Field(description="FILE::KERNEL, where the kernel is part of what tells it from others.")
    count: int = Field(description="Of its cases, with those that have expired.")
    expired: int = Field(description="How many of them retention has erased.")
    first_seen: datetime
    last_seen: datetime
    first_broken: str | None
    fixed_in: str | None
    smallest_id: str = Field(serialization_alias="best_case", description="The smallest, and then the most complete.")
    smallest_size: int | None = Field(serialization_alias="size")


class FailureListing(View):
    items: list[FailureSummary]
    next: int | None = Field(description="Pass it as `page`. Null on the last page.")


class Day(View):
    day: date
    count: int


class Expired(Versions):
    """A case that retention has erased."""

    id: None = None
    submitter: str
    created_at: datetime
    triton: str | None
    target: str | None
    tags: Tags


class FailureDetail(FailureSummary):
    releases: dict[str, Outcome] = Field(description="Over all its cases. Where they disagree, a failure counts.")
    first: Listed | Expired = Field(description="Where it was first seen.")
    last: Listed | Expired
    days: list[Day] = Field(description=f"Its occurrences on each of the last {DAYS} days, in UTC.")
    merged: list[int] = Field(description="The failures that were merged into it. Their numbers lead here.")


class Event(View):
    id: int
    at: datetime
    actor: str
    action: Action
    group_id: int | None = Field(serialization_alias="failure")
    repro_id: str | None = Field(serialization_alias="case")
    before: str | None
    after: str | None
    text: str | None = Field(description="A note, a reason, or the cases of a split.")


class History(View):
    items: list[Event]
    next: int | None = Field(description="Pass it as `before` for the next page. Null on the last page.")


def detail_of(session: Session, group: Group) -> FailureDetail:
    first, last = (
        (Listed if isinstance(each, Repro) else Expired).model_validate(each) for each in first_and_last(session, group)
    )
    return FailureDetail(
        **dict(FailureSummary.model_validate(group)),
        releases=group.outcomes or {},
        first=first,
        last=last,
        days=[Day(day=day, count=count) for day, count in daily_counts(session, group, DAYS).items()],
        merged=merged_numbers(session, group),
    )


def history_of(events: list[AuditEvent], limit: int) -> History:
    """`events` has one more than `limit` where another page follows."""
    items = [Event.model_validate(event) for event in events[:limit]]
    return History(items=items, next=items[-1].id if len(events) > limit else None)
