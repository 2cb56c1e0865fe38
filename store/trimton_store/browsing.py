"""What the dashboard lists: groups, the values that filters offer, and unfinished jobs."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import Session

from trimton_store.database import is_sqlite, now
from trimton_store.filters import Filters, distinct_values
from trimton_store.fixes import release_order
from trimton_store.repros import NotFound
from trimton_store.tables import OCCURRENCES, VERSIONS, Artifact, ExpiredCase, Group, Occurrence, Repro, State, Triage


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
class GroupFilters:
    """Of `cases`, the kind, the pass, the release and the first broken release are those of the failure as a whole."""

    cases: Filters
    standing: Standing | None = None
    status: Triage | None = None
    regressed: bool | None = None
    assignee: str | None = None

    def conditions(self, session: Session) -> Iterator[ColumnElement[bool]]:
        cases, whole = self.cases, ("kind", "pass_name", "first_broken")
        equal = {name: getattr(cases, name) for name in whole} | {"status": self.status, "assignee": self.assignee}
        yield from (getattr(Group, name) == value for name, value in equal.items() if value)
        yield Group.merged_into.is_(None)
        if cases.triton:
            yield Group.fails_on.contains(f" {cases.triton} ", autoescape=True)
        if self.standing:
            yield Group.fixed_in.is_not(None) if self.standing == Standing.FIXED else Group.fixed_in.is_(None)
        if self.regressed is not None:
            yield Group.regressed_by.is_not(None) if self.regressed else Group.regressed_by.is_(None)
        if cases.since:
            yield Group.last_seen >= cases.since
        if cases.until:
            yield Group.first_seen < cases.until
        yield from replace(cases, triton=None, kind=None, pass_name=None, first_broken=None).of_group(session)


@dataclass(frozen=True)
class Choices:
    kinds: list[str]
    passes: list[str]
    releases: list[str]
    targets: list[str]
    libraries: list[str]
    owners: list[str]
    versions: dict[str, list[str]]


def list_groups(
    session: Session, filters: GroupFilters, order: Order, offset: int, limit: int
) -> list[tuple[Group, Repro]]:
    """Each with its smallest case."""
    query = select(Group).where(*filters.conditions(session)).order_by(ORDERS[order], Group.id.desc())
    groups = session.scalars(query.offset(offset).limit(limit)).all()
    cases = session.scalars(select(Repro).where(Repro.id.in_([group.smallest_id for group in groups])))
    smallest = {repro.id: repro for repro in cases}
    return [(group, smallest[group.smallest_id]) for group in groups if group.smallest_id in smallest]


def get_group(session: Session, number: int) -> Group:
    """A merged failure's number gives the one that it went into."""
    if not (group := session.get(Group, number)):
        raise NotFound("There is no failure with this number. A failure goes when its last case is deleted.")
    return get_group(session, group.merged_into) if group.merged_into else group


def filter_choices(session: Session, *, of_groups: bool) -> Choices:
    kinds, passes, targets, libraries, owners = (
        distinct_values(session, column)
        for column in (Repro.kind, Repro.pass_name, Repro.target, Repro.library, Repro.at_fault)
    )
    listed = session.scalars(select(Group.fails_on).distinct()) if of_groups else distinct_values(session, Repro.triton)
    releases = sorted(set(" ".join(filter(None, listed)).split()), key=release_order, reverse=True)
    versions = {name: distinct_values(session, getattr(Repro, name)) for name in VERSIONS}
    return Choices(kinds, passes, releases, targets, libraries, owners, versions)


def first_and_last(session: Session, group: Group) -> list[Occurrence]:
    return ends_of(session, *(select(each).filter_by(group_id=group.id) for each in OCCURRENCES))


def ends_of(session: Session, kept: Select[Any], expired: Select[Any]) -> list[Occurrence]:
    """The first and the last of these cases."""
    queries = [kept.order_by(by) for by in (Repro.number, Repro.number.desc())]
    queries += [expired.order_by(by) for by in (ExpiredCase.created_at, ExpiredCase.created_at.desc())]
    ends = sorted((end for each in queries for end in session.scalars(each.limit(1))), key=lambda end: end.created_at)
    return ends[:1] + ends[-1:]


def daily_counts(session: Session, group: Group, days: int) -> dict[date, int]:
    """By the day in UTC, up to today."""
    start = datetime.combine(now(session).date() - timedelta(days=days - 1), time(), UTC)
    found: Counter[str] = Counter()
    for table in OCCURRENCES:
        day = func.date(table.created_at if is_sqlite(session) else func.timezone("UTC", table.created_at))
        counts = select(day, func.count()).where(table.group_id == group.id, table.created_at >= start).group_by(day)
        found.update({str(each): count for each, count in session.execute(counts)})
    return {each: found[str(each)] for each in (start.date() + timedelta(days=n) for n in range(days))}


def passed_over(session: Session, group: Group) -> Repro | None:
    """A case that is smaller than the group's smallest reproducer, and whose job did not finish."""
    smaller = select(Repro).where(Repro.group_id == group.id, Repro.size_after < (group.smallest_size or 0))
    return session.scalar(smaller.order_by(Repro.size_after).limit(1))


def jobs_in(session: Session, state: State, limit: int) -> list[Repro]:
    """Oldest first."""
    return list(session.scalars(select(Repro).where(Repro.state == state).order_by(Repro.number).limit(limit)))


def output_files(session: Session, repro: Repro) -> dict[str, str]:
    files = select(Artifact.name, Artifact.content).where(Artifact.repro_id == repro.id).order_by(Artifact.name)
    return dict(session.execute(files).all())
