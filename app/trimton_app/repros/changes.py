"""What a token can do to a case, from the API or the dashboard: who may, and the record of who did."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from trimton.model.errors import BadInput
from trimton_store import audit, repros
from trimton_store.audit import Action
from trimton_store.github import posting
from trimton_store.precedents import bisect_later
from trimton_store.results import write_log
from trimton_store.submissions import Store
from trimton_store.tables import UNFINISHED, Repro, Token

# How long an erasure waits for readers of a SQLite file. After that, the upkeep finishes it.
SCRUB_SECONDS = 3

logger = logging.getLogger(__name__)


class NotYours(BadInput):
    pass


def cancel(store: Store, token: Token, repro_id: str) -> None:
    with _changing(store, token, repro_id, "cancel") as session:
        if (repro := repros.get_repro(session, repro_id, lock=True)).state in UNFINISHED:
            write_log(session, repro, f"{token.name} asked to cancel.")
            audit.record(session, token, Action.CANCEL, repro_id=repro_id)
        repros.cancel(session, repro_id)


def erase(store: Store, token: Token, repro_id: str) -> None:
    with _changing(store, token, repro_id, "erase") as session:
        repros.erase(session, repro_id, token)
    store.database.scrub(SCRUB_SECONDS)


def post(store: Store, token: Token, repro_id: str, issue: str) -> None:
    """Posting publishes the script, so it is no more open than erasing."""
    with _changing(store, token, repro_id, "post") as session:
        if posting.post(session, store.settings, repro_id, issue):
            repro = repros.get_repro(session, repro_id)
            write_log(session, repro, f"{token.name} asked to post to {repro.github_issue}.")
            audit.record(session, token, Action.POST, repro_id=repro_id, after=repro.github_issue)


def cancel_post(store: Store, token: Token, repro_id: str) -> None:
    with _changing(store, token, repro_id, "withhold") as session:
        if posting.cancel(session, repro_id):
            write_log(session, repros.get_repro(session, repro_id), f"{token.name} cancelled the post.")
            audit.record(session, token, Action.WITHHOLD, repro_id=repro_id)


def bisect(store: Store, token: Token, repro_id: str) -> None:
    with _changing(store, token, repro_id, "bisect", Token.may_bisect) as session:
        repro = bisect_later(session, repro_id, token)
    store.broker.wake(repro.queue)


def record(token: Token, repro_id: str, action: str) -> None:
    fields = {"action": action, "repro": repro_id, "by": token.name, "token_id": token.id}
    logger.info("Case %s: %s by %s", repro_id, action, token.name, extra=fields)


@contextmanager
def _changing(
    store: Store, token: Token, repro_id: str, action: str, may: Callable[[Token, Repro], bool] = Token.may_change
) -> Iterator[Session]:
    with store.database.read() as session:
        if not may(token, repro := repros.get_repro(session, repro_id)):
            raise NotYours(f"Only the token that submitted this case ({repro.submitter}) or an admin may {action} it.")
    with store.database.write() as session:
        yield session
    record(token, repro_id, action)
