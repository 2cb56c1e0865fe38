"""The outbox's tables."""

import secrets
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, validates

from trimton_store.columns import Row
from trimton_store.github.issues import Issue
from trimton_store.tables import Serial


class DeliveryState(StrEnum):
    WAITING = "waiting"  # for the job to have something to say
    PENDING = "pending"
    POSTED = "posted"
    REJECTED = "rejected"  # GitHub refused this text; a changed one is tried
    FAILED = "failed"  # until someone retries
    CANCELLED = "cancelled"  # likewise
    CLOSED = "closed"  # a command that needs no comment of its own, or an issue that has been opened


WANTED = (DeliveryState.PENDING, DeliveryState.POSTED)


class Delivery(Row):
    """A case's report for an issue, the reply to a `/minimize`, a failure's own issue, or an event for the webhook."""

    __tablename__ = "github_deliveries"

    id: Mapped[Serial]
    marker: Mapped[str]  # hidden in a reply, and in the reports of 0.1.0, to find them again
    issue: Mapped[str]  # its URL; empty for the webhook, and for an issue that is still to be opened
    thread: Mapped[str | None] = mapped_column(index=True)  # owner/name#N, or only owner/name until then
    repro_id: Mapped[str | None] = mapped_column(ForeignKey("repros.id", ondelete="CASCADE"), unique=True)
    insistent: Mapped[bool]  # someone waits for an answer, so a job that found nothing is reported too

    event_id: Mapped[str | None] = mapped_column(unique=True)
    command_id: Mapped[int | None] = mapped_column(unique=True)  # of the comment that holds the command
    command: Mapped[dict[str, Any] | None]  # until it has been dealt with
    question: Mapped[str | None]

    announcement: Mapped[dict[str, Any] | None]  # the webhook's body
    about_id: Mapped[str | None] = mapped_column(ForeignKey("repros.id", ondelete="CASCADE"), index=True)

    failure_id: Mapped[int | None] = mapped_column(ForeignKey("failure_groups.id", ondelete="CASCADE"), index=True)
    issue_id: Mapped[int | None] = mapped_column(index=True)  # GitHub's own, which outlasts a repository's name
    noted_at: Mapped[datetime | None]  # of the last event that closed or reopened it

    state: Mapped[str]
    due_at: Mapped[datetime | None] = mapped_column(index=True)  # None while there is nothing to send
    changed: Mapped[bool] = mapped_column(default=False)  # since it was last claimed
    attempt: Mapped[int] = mapped_column(default=0)  # rises with each claim; only the newest may write
    lease_until: Mapped[datetime | None]
    failures: Mapped[int] = mapped_column(default=0)  # in a row
    error: Mapped[str | None]

    may_exist: Mapped[bool] = mapped_column(default=False)  # a POST has left, whatever came back
    comment_id: Mapped[int | None]
    comment_url: Mapped[str | None]
    digest: Mapped[str | None]  # of the text that GitHub last took or refused

    @validates("issue")
    def _follow_issue(self, _: str, url: str) -> str:
        self.thread = Issue.at(url).thread if url else None
        return url


def new_delivery(issue: str, **columns: object) -> Delivery:
    return Delivery(**{"marker": secrets.token_hex(12), "issue": issue, **columns})


class Pace(Row):
    """One row, since all workers draw on the same rate limits."""

    __tablename__ = "github_pace"

    id: Mapped[Serial]
    paused_until: Mapped[datetime]
    booked_until: Mapped[datetime]  # when the writes so far would end, had they been evenly spaced
