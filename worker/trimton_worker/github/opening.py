"""One attempt to open a failure's issue, or to open it again. The report itself is a comment like any other."""

import textwrap
from dataclasses import dataclass, replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from trimton.diagnosis.names import describe, headline
from trimton.report.markup import element, markdown
from trimton_store.audit import SERVICE
from trimton_store.browsing import get_group
from trimton_store.github import sending
from trimton_store.github.closings import note_state, status_after
from trimton_store.github.comment import masked_line
from trimton_store.github.markers import failure_markers
from trimton_store.github.openings import audience_of
from trimton_store.github.outbox import note_change
from trimton_store.github.tables import Delivery, DeliveryState
from trimton_store.leases import LeaseLost
from trimton_store.results import write_log
from trimton_store.submissions import Store
from trimton_store.tables import Repro, State, Triage
from trimton_worker.github.attempt import holding
from trimton_worker.github.client import IssueClient
from trimton_worker.github.shapes import OpenedIssue

TITLE_CHARACTERS = 200  # GitHub allows 256
MAX_CASES = 100  # that ended while the issue was being opened
REPORT_FOLLOWS = "The report follows in a comment, and is kept up to date."
REPORT_WITHHELD = "Its upload did not name this repository, so the report is not posted here."


@dataclass(frozen=True)
class OpeningAttempt:
    store: Store
    turn: sending.Turn
    delivery: Delivery  # as it was when it was claimed
    github: IssueClient

    def run(self) -> None:
        with self.store.database.read() as session:
            assert self.delivery.failure_id
            is_open = get_group(session, self.delivery.failure_id).status == Triage.OPEN
        if is_open and not self.delivery.issue:
            self._open()
            return
        if is_open:
            self._book_write()
            self.github.reopen(self.github.issue.number)
        with holding(self.store, self.turn) as (_, delivery):
            sending.settle(delivery, DeliveryState.CLOSED)

    def _open(self) -> None:
        with self.store.database.read() as session:
            if not (repro := session.scalar(select(Repro).filter_by(id=self.delivery.about_id))):
                raise LeaseLost
            markers, (title, text) = failure_markers(session, repro), self._words(repro)
        if not (issue := self.github.find_issue(markers)):
            self._book_write()
            issue = self.github.open(title, f"{markers[0]}\n\n{text}")
        status = status_after(issue.state, issue.state_reason)
        if status == Triage.RESOLVED and issue.closed_at and issue.closed_at < repro.created_at:
            self._book_write()
            self.github.reopen(issue.number)
            status = Triage.OPEN
        with self.store.database.write() as session:
            self._record(session, repro, issue, status)

    def _record(self, session: Session, first: Repro, issue: OpenedIssue, status: Triage) -> None:
        """Cases are locked before deliveries, as everywhere else."""
        ended = select(Repro).filter_by(group_id=first.group_id, state=State.DONE, github_issue=None)
        cases = session.scalars(ended.order_by(Repro.number).limit(MAX_CASES).with_for_update()).all()
        delivery = sending.hold(session, self.turn)
        delivery.issue, delivery.issue_id, delivery.about_id = issue.html_url, issue.id, None
        sending.settle(delivery, DeliveryState.CLOSED)
        if status != Triage.OPEN and issue.closed_at:  # A restored database has missed that event.
            note_state(session, issue.id, status, issue.closed_at, SERVICE)
        for repro in cases:
            note_change(session, repro)
            if repro.id == first.id:
                write_log(session, repro, f"Its failure's issue is {issue.html_url}.")

    def _words(self, repro: Repro) -> tuple[str, str]:
        failure = repro.result.to_result({}).failure if repro.result else None
        assert failure
        name, page = f"failure {repro.group_id}", self.store.settings.page_url(f"failures/{repro.group_id}")
        if audience_of(self.store.settings, repro) == self.delivery.thread:
            line, report = f"{describe(failure)}: {headline(failure)}", REPORT_FOLLOWS
        else:  # The message and the names are the upload's own.
            line, report = f"{describe(replace(failure, function=None))} ({name})", REPORT_WITHHELD
        line = masked_line(repro, line)
        title = textwrap.shorten(line[:1].upper() + line[1:], TITLE_CHARACTERS, placeholder=" …")
        text = element(
            "p",
            "Trimton opened this issue for ",
            element("a", name, label=page) if page else name,
            f", which it had not seen before. {report}"
            " Closing the issue resolves the failure, and it is opened again if the failure comes back.",
        )
        return title, markdown(text)

    def _book_write(self) -> None:
        with holding(self.store, self.turn) as (session, _):
            sending.book_write(session)
