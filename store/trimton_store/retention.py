"""Erases cases by age. Each failure keeps its best case, and remembers when and where the others were seen."""

import json
import time
from datetime import timedelta

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import Session

from trimton_store.database import Database, now, take_turn
from trimton_store.fixes import outcomes_of
from trimton_store.github.tables import WANTED, Delivery
from trimton_store.repros import erase, get_repro
from trimton_store.tables import UNFINISHED, VERSIONS, ExpiredCase, Group, Repro
from trimton_store.tags import BRANCH, COMMIT, RUN, tags_of

# A backlog is worked off in short rounds, so that other writers, and a server that is told to stop, do not wait.
ROUND_SECONDS = 5
REMEMBERED = ("group_id", "created_at", "submitter", "triton", "target", "first_broken", *VERSIONS)


def erase_expired(database: Database, days: float) -> int:
    """One round. Gives the number of cases that it erased."""
    deadline, erased = time.monotonic() + ROUND_SECONDS, 0
    while time.monotonic() < deadline:
        with database.write() as session:
            expired = _expired(session, days)
            oldest = expired.order_by(Repro.created_at).limit(1).with_for_update(skip_locked=True, of=Repro)
            if not (repro_id := session.scalar(oldest)):
                break
            take_turn(session, "groups")
            if session.scalar(expired.where(Repro.id == repro_id)):  # It may have become the best meanwhile.
                _remember(session, get_repro(session, repro_id))
                erase(session, repro_id, reason=f"It was older than {days:g} days.")
                erased += 1
    return erased


def _remember(session: Session, repro: Repro) -> None:
    if not repro.group_id:
        return
    record = ExpiredCase(**{name: getattr(repro, name) for name in REMEMBERED})
    record.seen_at = {name: value for name, value in tags_of(repro).items() if name in (COMMIT, BRANCH, RUN)}
    record.outcomes = json.dumps(outcomes_of(session, Repro.id == repro.id))
    record.thread = session.scalar(
        select(Delivery.thread).where(Delivery.repro_id == repro.id, Delivery.state.in_(WANTED))
    )
    session.add(record)


def _expired(session: Session, days: float) -> Select[str]:
    """A retest goes with its case."""
    limit = now(session) - timedelta(days=days)
    is_best = exists().where(Group.id == Repro.group_id, Group.smallest_id == Repro.id)
    is_over = (Repro.created_at < limit, Repro.finished_at < limit, Repro.state.not_in(UNFINISHED))
    return select(Repro.id).where(*is_over, Repro.retest_of.is_(None), ~is_best)
