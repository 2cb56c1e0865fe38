"""Which cases a list holds, asked so that a page costs the same in a table of any size."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Select, exists, func, select, union_all
from sqlalchemy.orm import InstrumentedAttribute, Session, aliased

from trimton_store.database import is_sqlite
from trimton_store.search import holding_words
from trimton_store.tables import FILTERED, VERSIONS, Group, Repro, Tag
from trimton_store.tags import COMMIT

# So many cases are looked up one by one. What more of them match fills a page sooner by reading in its order.
FEW = 200
MOST_ENDS = 100  # in one statement
_SHORT_HASH = re.compile("[0-9a-f]{7,63}")


@dataclass(frozen=True)
class Filters:
    """A field that is named as a column must equal it. A version also matches its start, as 2.8 does 2.8.0+cu128."""

    state: str | None = None
    status: str | None = None
    kind: str | None = None
    pass_name: str | None = None
    triton: str | None = None
    target: str | None = None
    group_id: int | None = None
    text: str | None = None  # words that must all occur
    library: str | None = None
    at_fault: str | None = None
    submitter: str | None = None
    first_broken: str | None = None
    novelty: str | None = None
    torch: str | None = None
    python: str | None = None
    cuda: str | None = None
    rocm: str | None = None
    driver: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # the first moment that is left out
    tags: Mapping[str, str] = field(default_factory=dict)  # an empty value matches any

    def cases(self, session: Session, before: int | None = None) -> Select[Repro]:
        """Newest first."""
        query, number = select(Repro).where(*self._of_columns(session)), Repro.number
        for name, value in self.tags.items():
            tag = aliased(Tag)
            matching = select(tag.repro_number).where(*_tagged(tag, name, value))
            if (few := _few(session, matching)) is not None:
                query = query.where(Repro.number.in_(few))
            else:
                query = query.join(tag, tag.repro_number == Repro.number).where(*_tagged(tag, name, value))
                number = tag.repro_number  # whose index has this order
        if number is Repro.number and (self.since or self.until):  # Numbers rise with time, so this is the same order.
            query = query.order_by(Repro.created_at.desc())
        return (query if before is None else query.where(number < before)).order_by(number.desc())

    def of_group(self, session: Session) -> list[ColumnElement[bool]]:
        """One of a group's cases passes them all."""
        if not any(vars(self).values()):
            return []
        if (few := _few(session, self.cases(session).with_only_columns(Repro.group_id))) is not None:
            return [Group.id.in_({number for number in few if number})]
        tags = [(aliased(Tag), name, value) for name, value in self.tags.items()]
        conditions = [
            each for tag, name, value in tags for each in (tag.group_id == Group.id, *_tagged(tag, name, value))
        ]
        numbers = [tag.repro_number for tag, _, _ in tags]
        if columns := replace(self, tags={})._of_columns(session):
            conditions, numbers = [*conditions, Repro.group_id == Group.id, *columns], [*numbers, Repro.number]
        return [exists().where(*conditions, *(number == numbers[0] for number in numbers[1:]))]

    def _of_columns(self, session: Session) -> list[ColumnElement[bool]]:
        conditions = holding_words(session, self.text or "")
        for name, value in vars(self).items():
            if value and name in FILTERED:
                column = getattr(Repro, name)
                conditions += _of_version(session, column, value) if name in VERSIONS else [column == value]
        return conditions + _between(session, self.since, self.until)


def distinct_values(session: Session, column: InstrumentedAttribute[str | None]) -> list[str]:
    """Steps from one to the next in the column's index, where DISTINCT would read all of it."""
    steps = select(func.min(column).label("value")).cte(recursive=True)
    following = select(func.min(column)).where(column > steps.c.value).scalar_subquery()
    steps = steps.union_all(select(following).where(steps.c.value.is_not(None)))
    return sorted(filter(None, session.scalars(select(steps.c.value))))


def _of_version(session: Session, column: InstrumentedAttribute[str | None], start: str) -> list[ColumnElement[bool]]:
    values = [each for each in distinct_values(session, column) if re.match(rf"{re.escape(start)}(?!\d)", each)]
    if len(values) < 2 or not session.scalar(select(Repro.number).where(column.in_(values)).offset(10 * FEW).limit(1)):
        return [column.in_(values)]
    # The index would give many cases, all to be sorted. So it bounds them, and they are read in order.
    ends = [select(end(Repro.number)).where(column == value) for value in values for end in (func.min, func.max)]
    numbers = list(filter(None, session.scalars(union_all(*ends)))) if len(ends) <= MOST_ENDS else []
    unindexed = column + "" if is_sqlite(session) else column  # Postgres sees that by itself
    return [unindexed.in_(values), *([Repro.number.between(min(numbers), max(numbers))] if numbers else [])]


def _between(session: Session, since: datetime | None, until: datetime | None) -> list[ColumnElement[bool]]:
    span = [Repro.created_at >= since] if since else []
    span += [Repro.created_at < until] if until else []
    few = _few(session, select(Repro.number).where(*span).order_by(Repro.created_at)) if span else None
    return span if few is None else [Repro.number.in_(few)]


def _tagged(tag: type[Tag], name: str, value: str) -> list[ColumnElement[bool]]:
    if name == COMMIT and _SHORT_HASH.fullmatch(value):
        return [tag.name == name, tag.value.between(value, f"{value}z"), tag.value.startswith(value)]
    return [tag.name == name, tag.value == value] if value else [tag.name == name]


def _few(session: Session, query: Select[Any]) -> list[int] | None:
    found = list(session.scalars(query.limit(FEW + 1)))
    return found if len(found) <= FEW else None
