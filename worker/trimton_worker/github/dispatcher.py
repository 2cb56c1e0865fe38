"""Works through the outbox, in a thread beside a worker's jobs. So a long job delays no comment, and GitHub no job."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import httpx

from trimton_store.database import OUTAGES
from trimton_store.github import sending
from trimton_store.github.issues import Issue, refusal
from trimton_store.github.tables import Delivery, DeliveryState
from trimton_store.leases import LeaseLost
from trimton_store.repros import get_repro
from trimton_store.results import write_log
from trimton_store.submissions import Store
from trimton_store.upkeep import repeating
from trimton_worker.github.api import connect
from trimton_worker.github.attempt import DeliveryAttempt, holding
from trimton_worker.github.client import IssueClient, has_credentials
from trimton_worker.github.downloads import site_of
from trimton_worker.github.faults import Fault, Outage, RateLimited, Refused
from trimton_worker.github.opening import OpeningAttempt

# GitHub asks for a second between writes.
POLL_SECONDS = 1
FIRST_RETRY_SECONDS = 2
FIRST_RATE_LIMIT_SECONDS = 60

logger = logging.getLogger(__name__)


@contextmanager
def delivering(store: Store) -> Iterator[None]:
    if not has_credentials(store.settings):
        yield
        return
    with connect(store.settings) as http, repeating(lambda: deliver_next(store, http), POLL_SECONDS):
        yield


def deliver_next(store: Store, http: httpx.Client) -> bool:
    """Whether a delivery was due."""
    with store.database.write() as session:
        if not (turn := sending.claim(session, store.settings.lease_seconds)):
            return False
        delivery = sending.hold(session, turn)
    with repeating(lambda: _renew(store, turn), turn.seconds / 4), suppress(LeaseLost):
        if fault := _attempt(store, http, turn, delivery):
            logger.warning("The delivery to %s did not succeed: %s", delivery.thread, fault)
            _record(store, turn, fault)
    return True


def _attempt(store: Store, http: httpx.Client, turn: sending.Turn, delivery: Delivery) -> Fault | None:
    issue = Issue.at(delivery.issue) if delivery.issue else Issue(site_of(http.base_url).host, delivery.thread or "", 0)
    if reason := refusal(store.settings, issue):
        return Refused(reason)
    try:
        attempt = OpeningAttempt if delivery.failure_id else DeliveryAttempt
        attempt(store, turn, delivery, IssueClient(http, store.settings, issue)).run()
    except Fault as fault:
        return fault
    except (LeaseLost, *OUTAGES):
        raise
    except Exception:
        logger.exception("The delivery to %s broke", delivery.thread)
        return Outage("This is a fault in Trimton; the worker's log has the details.")
    return None


def _record(store: Store, turn: sending.Turn, fault: Fault) -> None:
    with holding(store, turn) as (session, delivery):
        if isinstance(fault, RateLimited):
            seconds = fault.seconds or sending.backoff(delivery, FIRST_RATE_LIMIT_SECONDS)
            sending.pause_all(session, seconds)
            sending.postpone(session, delivery, str(fault), seconds)
        elif isinstance(fault, Outage):
            sending.postpone(session, delivery, str(fault), sending.backoff(delivery, FIRST_RETRY_SECONDS))
        else:
            sending.settle(delivery, DeliveryState.FAILED, str(fault))
        if delivery.state == DeliveryState.FAILED and delivery.about_id:
            write_log(session, get_repro(session, delivery.about_id), f"No issue was opened. {delivery.error}")


def _renew(store: Store, turn: sending.Turn) -> None:
    with suppress(LeaseLost), holding(store, turn):
        pass
