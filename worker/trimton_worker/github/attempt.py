"""One attempt at one delivery. No transaction is open while GitHub is asked."""

import hashlib
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from sqlalchemy import select
from sqlalchemy.orm import Session

from trimton.report.markup import Part, element, markdown
from trimton_store.github import sending
from trimton_store.github.issues import Issue
from trimton_store.github.markers import marker
from trimton_store.github.outbox import Command
from trimton_store.github.posting import DELETED, post
from trimton_store.github.safety import fitted
from trimton_store.github.sharing import Draft, draft_for
from trimton_store.github.tables import Delivery, DeliveryState
from trimton_store.leases import LeaseLost
from trimton_store.submissions import QueueFull, Store
from trimton_store.tables import Repro
from trimton_worker.github.client import IssueClient
from trimton_worker.github.downloads import Downloads
from trimton_worker.github.faults import Missing, Outage, RateLimited, Refused, Rejected
from trimton_worker.github.questions import Question, asked_before, submission_for
from trimton_worker.github.shapes import Comment
from trimton_worker.github.sources import Sources

DOWNLOAD_SECONDS = 60
DOWNLOAD_TRIES = 3

logger = logging.getLogger(__name__)


@contextmanager
def holding(store: Store, turn: sending.Turn) -> Iterator[tuple[Session, Delivery]]:
    with store.database.write() as session:
        yield session, sending.hold(session, turn)


@dataclass(frozen=True)
class DeliveryAttempt:
    store: Store
    turn: sending.Turn
    delivery: Delivery  # as it was when it was claimed
    github: IssueClient

    def run(self) -> None:
        if self.delivery.command:
            self._obey(Command(**self.delivery.command))
        elif draft := self._draft():
            self._publish(draft)
        else:
            self._settle(DeliveryState.POSTED if self.delivery.comment_url else DeliveryState.WAITING)

    def _obey(self, command: Command) -> None:
        if not self.github.may_write(command.author):
            logger.warning("Ignored /minimize in %s: %s has no write permission.", self.delivery.issue, command.author)
            self._settle(DeliveryState.CLOSED)
            return
        self._acknowledge()
        try:
            self._start_job(command)
        except Question as question:
            self._reply(fitted(question.blocks, [command.body, command.remarks], "the issue"))
        except QueueFull as error:
            raise Outage(str(error)) from None

    def _acknowledge(self) -> None:
        """It is only a courtesy, so the job starts without it."""
        with holding(self.store, self.turn) as (session, _):
            sending.book_write(session)
        try:
            self.github.react(self._command_id)
        except (Outage, Refused, Rejected) as fault:
            logger.warning("A /minimize in %s was not acknowledged: %s", self.delivery.issue, fault)

    def _start_job(self, command: Command) -> None:
        downloads = Downloads(self.github.http.base_url, time.monotonic() + DOWNLOAD_SECONDS)
        sources = Sources(
            self.github, downloads, command, self._command_id, self.delivery.failures + 1 < DOWNLOAD_TRIES
        )
        submission, case = submission_for(self.delivery.issue, sources)
        with holding(self.store, self.turn) as (session, delivery):
            enqueue = partial(self.store.enqueue, session, submission, case, f"github:{command.author}")
            repro = enqueue(key=delivery.marker)
            if Issue.at(repro.github_issue or delivery.issue) != Issue.at(delivery.issue):  # It was led elsewhere.
                repro = enqueue(key=delivery.marker, rerun=True)
            post(session, self.store.settings, repro.id)
            if is_new := repro.request_key == delivery.marker:
                sending.settle(delivery, DeliveryState.CLOSED)
        if is_new:
            self.store.broker.wake(repro.queue)
        else:
            self._reply([asked_before()])

    def _reply(self, blocks: list[Part]) -> None:
        text = markdown(element("div", *blocks))
        with holding(self.store, self.turn) as (_, delivery):
            delivery.command, delivery.question = None, text
        self._publish(Draft(text, [marker(self.delivery.marker)]))

    def _draft(self) -> Draft | None:
        if self.delivery.question:
            return Draft(self.delivery.question, [marker(self.delivery.marker)])
        with self.store.database.read() as session:
            if not (repro := session.scalar(select(Repro).filter_by(id=self.delivery.repro_id))):
                raise LeaseLost
            return draft_for(session, self.store.settings, repro, self.delivery)

    def _publish(self, draft: Draft) -> None:
        digest = hashlib.sha256(draft.body.encode()).hexdigest()
        if digest == self.delivery.digest:
            rejection = self.delivery.error
            self._settle(DeliveryState.REJECTED if rejection else DeliveryState.POSTED, rejection)
            return
        try:
            comment = self._write(draft)
        except Rejected as fault:
            with holding(self.store, self.turn) as (_, delivery):
                delivery.digest = digest
                sending.settle(delivery, DeliveryState.REJECTED, str(fault))
            return
        if (own := self.delivery.comment_id) and own in draft.comments and own != comment.id:
            self._point(own, comment)
        with holding(self.store, self.turn) as (_, delivery):
            delivery.comment_id, delivery.comment_url, delivery.digest = comment.id, comment.html_url, digest
            sending.settle(delivery, DeliveryState.POSTED)

    def _write(self, draft: Draft) -> Comment:
        for known in draft.comments:
            with suppress(Missing):  # It has another id if its issue was transferred.
                self._announce_write()
                return self.github.edit(known, draft.body)
        # Always, since a restored database knows nothing of what was posted after its backup.
        found = self.github.find(draft.markers, but=draft.taken)
        if found and found.body.strip() == draft.body.strip():
            return found
        if self.delivery.comment_id in draft.comments and not found:
            with holding(self.store, self.turn) as (_, delivery):
                delivery.comment_url = None
            raise Refused(DELETED)
        self._announce_write()
        return self.github.edit(found.id, draft.body) if found else self._create(draft.body)

    def _point(self, own: int, shared: Comment) -> None:
        """The case had a comment of its own before it turned out to show a failure that has one."""
        link = element("a", "another comment", label=shared.html_url)
        text = markdown(element("p", "This is the failure that ", link, " reports."))
        with suppress(Missing):
            self._announce_write()
            self.github.edit(own, f"{marker('moved')}\n\n{text}")

    def _create(self, body: str) -> Comment:
        try:
            return self.github.create(body)
        except (RateLimited, Refused, Rejected):  # Each is a clear no.
            with holding(self.store, self.turn) as (_, delivery):
                delivery.may_exist = self.delivery.may_exist
            raise

    def _announce_write(self) -> None:
        """Committed first, so that it is known even if the worker is killed."""
        with holding(self.store, self.turn) as (session, delivery):
            delivery.may_exist, delivery.digest = True, None
            sending.book_write(session)

    def _settle(self, state: DeliveryState, error: str | None = None) -> None:
        with holding(self.store, self.turn) as (_, delivery):
            sending.settle(delivery, state, error)

    @property
    def _command_id(self) -> int:
        assert self.delivery.command_id is not None
        return self.delivery.command_id
