"""A failure has one comment on an issue. It speaks only of the cases that were sent to that issue."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from sqlalchemy import Select, func, or_, select
from sqlalchemy.orm import Session

from trimton.report.markup import Code, Part, element, markdown
from trimton_store.browsing import ends_of
from trimton_store.github.comment import report_comment
from trimton_store.github.markers import failure_markers, marker, script_marker
from trimton_store.github.outbox import has_news
from trimton_store.github.tables import WANTED, Delivery
from trimton_store.groups import BEST_FIRST
from trimton_store.settings import Settings
from trimton_store.tables import UNFINISHED, ExpiredCase, Occurrence, Repro, State
from trimton_store.tags import BRANCH, COMMIT, tags_of

COMMIT_CHARACTERS = 12


@dataclass(frozen=True)
class Draft:
    text: str
    markers: list[str]  # The first is written. A comment with any of them is the one to edit.
    comments: tuple[int, ...] = ()  # that are known to be about the same, oldest first
    taken: frozenset[int] = frozenset()  # comments about other failures, which a split leaves with the same marker

    @property
    def body(self) -> str:
        return f"{self.markers[0]}\n\n{self.text}"


def draft_for(session: Session, settings: Settings, repro: Repro, delivery: Delivery) -> Draft | None:
    """None while there is nothing to post."""
    if not has_news(repro, delivery):
        return None
    subjects = _subjects(session, delivery)
    may_turn_out_known = repro.state in UNFINISHED and not repro.group_id and not delivery.insistent
    if may_turn_out_known and subjects and not delivery.may_exist:
        return None
    taken = frozenset(comment for comment, group in subjects.items() if group not in (None, repro.group_id))
    ours = {comment for comment, group in subjects.items() if group and group == repro.group_id}
    ours |= {delivery.comment_id} - taken if delivery.comment_id else set()
    markers = [*failure_markers(session, repro), script_marker(repro), marker(delivery.marker)]
    return Draft(_text(session, settings, repro, delivery), markers, tuple(sorted(ours)), taken)


def _subjects(session: Session, delivery: Delivery) -> dict[int, int | None]:
    """The failure that each of the issue's comments is about: that of its earliest case."""
    held = select(Delivery.comment_url, Repro.group_id).join(Repro, Repro.id == Delivery.repro_id)
    held = held.where(Delivery.thread == delivery.thread, Delivery.comment_url.is_not(None))
    subjects: dict[int, int | None] = {}
    for url, group in session.execute(held.group_by(*held.selected_columns).order_by(func.min(Delivery.id))):
        # From its address, since posting again forgets `comment_id`.
        if comment := re.search(r"#issuecomment-(\d+)$", url or ""):
            subjects[int(comment[1])] = subjects.get(int(comment[1])) or group
    return subjects


def _text(session: Session, settings: Settings, repro: Repro, delivery: Delivery) -> str:
    if not repro.group_id:
        return markdown(report_comment(session, settings, repro))
    is_this = Repro.id == repro.id
    is_wanted = or_(is_this, Delivery.state.in_(WANTED))
    cases = select(Repro).join(Delivery, Delivery.repro_id == Repro.id)
    cases = cases.where(Delivery.thread == delivery.thread, Repro.group_id == repro.group_id, is_wanted)
    best = session.scalar(cases.where(or_(is_this, Repro.state == State.DONE)).order_by(*BEST_FIRST).limit(1))
    expired = select(ExpiredCase).filter_by(group_id=repro.group_id, thread=delivery.thread)
    return markdown(report_comment(session, settings, best or repro, list(_history(session, cases, expired, repro))))


def _history(session: Session, cases: Select[Repro], expired: Select[ExpiredCase], repro: Repro) -> Iterator[Part]:
    if repro.group and repro.group.regressed_by:
        yield element("p", element("strong", "This failure was resolved, and has come back."))
    count = sum(session.scalar(select(func.count()).select_from(each.subquery())) or 0 for each in (cases, expired))
    if count > 1:
        first, last = ends_of(session, cases, expired)
        yield element(
            "p", f"Reported here {count} times: first ", *_sighting(first), ", and last ", *_sighting(last), "."
        )


def _sighting(repro: Occurrence) -> Iterator[Part]:
    tags = tags_of(repro)
    details = [repro.triton, repro.target, tags.get(BRANCH), tags.get(COMMIT, "")[:COMMIT_CHARACTERS]]
    yield f"on {repro.created_at:%Y-%m-%d}"
    if words := ", ".join(filter(None, details)):
        yield from (" (", Code(words), ")")
