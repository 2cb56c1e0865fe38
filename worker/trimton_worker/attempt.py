"""Supervises one attempt at a job: keeps its lease, and stores what the engine finds."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import select
from sqlalchemy.orm import Session

from trimton.model.case import Machine
from trimton.model.options import Options
from trimton.model.result import Status
from trimton.runner.machine import Gpu
from trimton_store.browsing import output_files
from trimton_store.database import OUTAGES
from trimton_store.leases import Lease, LeaseLost, hold, requeue
from trimton_store.queues import ANY_GPU, gpu_queue, needed_worker
from trimton_store.results import finish, store_progress, store_result, write_log
from trimton_store.submissions import Store, Submission
from trimton_store.tables import VERSIONS, Repro, State
from trimton_store.workers import is_served
from trimton_worker import recall, unconfirmed
from trimton_worker.messages import Answer, Best, Findings, Order
from trimton_worker.process import EngineProcess, Inbox, running_engine
from trimton_worker.site import Site
from trimton_worker.standby import Standby

# How soon progress shows, and a cancel is noticed.
TICK_SECONDS = 0.5
# The engine keeps its own budget. This is for one that does not, with room for fetching toolchains.
OVERTIME_SECONDS = 900

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Attempt:
    site: Site
    store: Store
    lease: Lease
    gpu: Gpu | None
    stopping: Callable[[], bool]
    standby: Standby | None = None  # whose engine sees no card, so a job on one has none

    def run(self) -> None:
        self._log("started")
        repro = None
        try:
            order, finding = self._order(), self._finding_to_confirm()
            with running_engine(order, self.gpu, self.standby.take() if self.standby else None) as engine:
                repro = self._follow(engine, time.monotonic() + order.options.budget + OVERTIME_SECONDS, finding)
        except LeaseLost:
            self._log("was cancelled, erased or given to another worker")
            return
        finally:
            if self.standby:
                self.standby.note(repro.result if repro else None)
        self._log(f"is {repro.state}")
        if repro.state == State.QUEUED:
            self.store.broker.wake(repro.queue)

    def _order(self) -> Order:
        with self.store.database.write() as session:
            repro = hold(session, self.lease)
            if not self.site.confined:
                write_log(session, repro, "This worker runs scripts without the sandbox.")
            asked = Submission.of(repro)
            earlier = session.scalar(select(Repro.result).filter_by(id=repro.retest_of)) if repro.retest_of else None
            best = self._best_so_far(session, repro)
        options = Options(
            jobs=self.site.cores_a_job,
            budget=asked.budget,
            mlir=asked.mlir,
            bisect=asked.bisect or repro.bisects_later,
            unconfined=not self.site.confined,
            use_gpu=self.gpu is not None,
        )
        failure = earlier.failure.to_failure() if earlier and earlier.failure else None
        machine = Machine(**{name: getattr(repro, name) for name in VERSIONS})
        return Order(
            name=asked.name,
            content=asked.content,
            hints=asked.hints,
            options=options,
            machine=machine,
            retest_for=failure,
            best=best,
        )

    def _best_so_far(self, session: Session, repro: Repro) -> Best | None:
        """Of an attempt that was interrupted. What the CPU queue found is no start for a card."""
        found = repro.result
        if not (found and found.failure) or repro.bisects_later or repro.retest_of:
            return None
        if found.environment.simulated == bool(self.gpu) or (found.size.after or 0) >= (found.size.before or 0):
            return None
        write_log(session, repro, f"Resuming from the best result so far, of {found.size.after} tokens.")
        files = {name: text for name, text in output_files(session, repro).items() if name not in recall.RENDERED}
        return Best(document=found, files=files)

    def _finding_to_confirm(self) -> Findings | None:
        if not self.gpu:
            return None
        with self.store.database.write() as session:
            return unconfirmed.finding_of(session, hold(session, self.lease))

    def _follow(self, engine: EngineProcess, deadline: float, finding: Findings | None) -> Repro:
        while True:
            engine.is_waiting.wait(TICK_SECONDS)
            try:
                with engine.inbox_lock:
                    repro = self._save(engine, finding, overdue=time.monotonic() > deadline)
            except OUTAGES as error:
                if self.stopping():
                    raise
                logger.warning("The database is unreachable; the job goes on: %s", error)
                time.sleep(TICK_SECONDS)
                continue
            if repro.state != State.RUNNING:
                return repro

    def _save(self, engine: EngineProcess, finding: Findings | None, *, overdue: bool) -> Repro:
        inbox = engine.inbox
        with self.store.database.write() as session:
            repro = hold(session, self.lease)
            for status in inbox.statuses.values():
                store_progress(session, repro, status.step, status.message, status.trials, status.seconds)
            answer = None
            if finding and inbox.ended and not (inbox.error and self.stopping()) and _shows_nothing(repro, inbox):
                unconfirmed.keep(session, repro, finding, inbox.findings, inbox.error)
                finish(session, repro, State.DONE)
            elif not (finding and _shows_nothing(repro, inbox)):
                answer = _take_findings(session, repro, inbox)
            if repro.state == State.RUNNING:
                self._end_if_due(session, repro, inbox, overdue)
        inbox.statuses, inbox.findings = {}, None
        if answer and repro.state == State.RUNNING:
            engine.reply(answer)
        return repro

    def _end_if_due(self, session: Session, repro: Repro, inbox: Inbox, overdue: bool) -> None:
        if self.stopping() and (inbox.error or not inbox.ended):
            requeue(session, repro, repro.queue, f"{self.site.name} is shutting down, so the job is queued again.")
        elif inbox.ended:
            self._conclude(session, repro, inbox.error)
        elif overdue:
            finish(session, repro, State.FAILED, "The job ran far past its budget, and was stopped.")

    def _conclude(self, session: Session, repro: Repro, error: str | None) -> None:
        error = error or (repro.result.trouble if repro.result else None)  # The best result so far stays.
        if error or not repro.status:
            finish(session, repro, State.FAILED, error or "The engine ended without a result.")
        elif repro.status == Status.NEEDS_GPU and (queue := self._gpu_queue(repro)):
            requeue(session, repro, queue, f"Every kernel compiles, so the job moves to {needed_worker(queue)}.")
        elif (
            unconfirmed.was_interpreted(repro)
            and (queue := self._gpu_queue(repro))
            and self._is_connected(session, queue)
        ):
            requeue(
                session, repro, queue, f"To confirm the interpreter's finding, the job moves to {needed_worker(queue)}."
            )
        else:
            finish(session, repro, State.DONE)

    def _is_connected(self, session: Session, queue: str) -> bool:
        """A job that has its answer does not wait for a worker that may never come."""
        return not self.store.broker.celery or is_served(session, queue)

    def _gpu_queue(self, repro: Repro) -> str | None:
        if self.gpu:
            return None
        if self.store.broker.celery:
            return gpu_queue(repro.target if repro.environment.targets else None)
        # No other worker will ever come to an embedded one's help.
        return ANY_GPU if self.site.gpus else None

    def _log(self, event: str) -> None:
        fields = {"repro": self.lease.repro_id, "attempt": self.lease.attempt, "worker": self.site.name}
        logger.info("Job %s %s", self.lease.repro_id, event, extra=fields)


def _take_findings(session: Session, repro: Repro, inbox: Inbox) -> Answer | None:
    """Returns the answer to the engine's question, if it has one."""
    found = inbox.findings

    def store() -> None:
        if found:
            store_result(session, repro, found.document, found.files, found.quoted_script)

    if repro.bisects_later:
        return recall.follow_bisection(session, repro, inbox, store)
    if inbox.question:
        return recall.answer(session, repro, inbox.question, store)
    store()
    return None


def _shows_nothing(repro: Repro, inbox: Inbox) -> bool:
    """The card has no failure of its own, in this news or before it."""
    return not inbox.findings.document.failure if inbox.findings else unconfirmed.was_interpreted(repro)
