"""What the dashboard lists: groups, the values that filters offer, and unfinished jobs."""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, exists, select
from sqlalchemy.orm import Session, aliased

from trimton_store.fixes import release_order
from trimton_store.repros import Filters, NotFound
from trimton_store.tables import Artifact, Group, Repro, State


class Standing(StrEnum):
    UNFIXED = "unfixed"
    FIXED = "fixed"


class Order(StrEnum):
    RECENT = "recent"
    FREQUENT = "frequent"
    SMALLEST = "smallest"


ORDERS: dict[Order, ColumnElement[Any]] = {
    Order.RECENT: Group.last_seen.desc(),
    Order.FREQUENT: Group.count.desc(),
    Order.SMALLEST: Group.smallest_size.nulls_last(),
}


@dataclass(frozen=True)
class Choices:
    kinds: list[str]
    passes: list[str]
    releases: list[str]
    targets: list[str]
    libraries: list[str]
    owners: list[str]


def list_groups(
    session: Session, filters: Filters, standing: Standing | None, order: Order, offset: int, limit: int
) -> list[tuple[Group, Repro]]:
    """Groups that fail on `filters`' release and have a case that passes the rest, each with its smallest case."""
    smallest = aliased(Repro)
    query = select(Group, smallest).join(smallest, smallest.id == Group.smallest_id).where(Group.merged_into.is_(None))
    if filters.triton:
        query = query.where(Group.fails_on.contains(f" {filters.triton} ", autoescape=True))
    if conditions := replace(filters, triton=None).conditions(session):
        query = query.where(exists().where(Repro.group_id == Group.id, *conditions))
    if standing:
        query = query.where(Group.fixed_in.is_not(None) if standing == Standing.FIXED else Group.fixed_in.is_(None))
    return list(session.execute(query.order_by(ORDERS[order], Group.id.desc()).offset(offset).limit(limit)))


def get_group(session: Session, number: int) -> Group:
    """A merged failure's number gives the one that it went into."""
    if not (group := session.get(Group, number)):
        raise NotFound("There is no failure with this number. A failure goes when its last case is deleted.")
    return get_group(session, group.merged_into) if group.merged_into else group


def filter_choices(session: Session, *, of_groups: bool) -> Choices:
    where = Group.fails_on if of_groups else Repro.triton
    kinds, passes, listed, targets, libraries, owners = (
        sorted(filter(None, session.scalars(select(column).distinct())))
        for column in (Group.kind, Group.pass_name, where, Repro.target, Repro.library, Repro.at_fault)
    )
    releases = sorted(set(" ".join(listed).split()), key=release_order, reverse=True)
    return Choices(kinds, passes, releases, targets, libraries, owners)


def passed_over(session: Session, group: Group) -> Repro | None:
    """A case that is smaller than the group's smallest reproducer, and whose job did not finish."""
    smaller = select(Repro).where(Repro.group_id == group.id, Repro.size_after < (group.smallest_size or 0))
    return session.scalar(smaller.order_by(Repro.size_after).limit(1))


def jobs_in(session: Session, state: State, limit: int) -> list[Repro]:
    """Oldest first, as workers take them."""
    return list(session.scalars(select(Repro).where(Repro.state == state).order_by(Repro.number).limit(limit)))


def output_files(session: Session, repro: Repro) -> dict[str, str]:
    files = select(Artifact.name, Artifact.content).where(Artifact.repro_id == repro.id).order_by(Artifact.name)
    return dict(session.execute(files).all())
