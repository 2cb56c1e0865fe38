"""Finding, cancelling and erasing cases."""

from dataclasses import dataclass, replace

from sqlalchemy import delete, select
from sqlalchemy.orm import Session, selectinload

from trimton.model.errors import BadInput
from trimton_store.audit import SERVICE, Action, Actor, record
from trimton_store.database import note_erasure
from trimton_store.filters import Filters
from trimton_store.groups import regroup
from trimton_store.results import finish
from trimton_store.tables import UNFINISHED, Artifact, Group, Repro, State

UPLOAD = "upload"  # always names the upload, even where an output file has the upload's own name


class NotFound(BadInput):
    pass


class AlreadyFinished(BadInput):
    pass


@dataclass(frozen=True)
class Page:
    repros: list[Repro]
    next: int | None  # the `before` of the next page


def list_repros(session: Session, filters: Filters, limit: int, before: int | None = None) -> Page:
    """Newest first. A merged failure's number gives the cases of the one that it went into."""
    if filters.group_id and (into := session.scalar(select(Group.merged_into).filter_by(id=filters.group_id))):
        filters = replace(filters, group_id=into)
    found = list(session.scalars(filters.cases(session, before).options(selectinload(Repro.tags)).limit(limit + 1)))
    return Page(found[:limit], found[limit - 1].number if len(found) > limit else None)


def get_repro(session: Session, repro_id: str, *, lock: bool = False) -> Repro:
    query = select(Repro).where(Repro.id == repro_id)
    if not (repro := session.scalar(query.with_for_update() if lock else query)):
        raise NotFound("There is no case with this id.")
    return repro


def output_names(session: Session, repro: Repro) -> list[str]:
    return sorted(session.scalars(select(Artifact.name).where(Artifact.repro_id == repro.id)))


def read_file(session: Session, repro: Repro, name: str) -> bytes:
    if name != UPLOAD and (artifact := session.get(Artifact, (repro.id, name))):
        return artifact.content.encode()
    if name in (UPLOAD, repro.name):
        return repro.upload.content
    raise NotFound(f"This case has no such file. It has: {', '.join([*output_names(session, repro), UPLOAD])}.")


def cancel(session: Session, repro_id: str) -> Repro:
    """The best result so far stays. The worker learns of it when it next renews its lease."""
    repro = get_repro(session, repro_id, lock=True)
    if repro.state in UNFINISHED:
        finish(session, repro, State.CANCELLED)
    elif repro.state != State.CANCELLED:
        raise AlreadyFinished(f"The job has already ended: its state is {repro.state}.")
    return repro


def erase(session: Session, repro_id: str, by: Actor = SERVICE, reason: str | None = None) -> None:
    """A retest holds a copy of the reproducer, so it goes too. `Database.scrub` must follow the commit."""
    retests = delete(Repro).where(Repro.retest_of == repro_id)
    session.execute(retests)  # first, since a worker locks them before their case
    repro = get_repro(session, repro_id, lock=True)
    session.execute(retests)  # one may have been started before the lock was ours
    record(session, by, Action.ERASE, group_id=repro.group_id, repro_id=repro.id, text=reason)
    regroup(session, repro, None)
    session.delete(repro)
    note_erasure(session)
