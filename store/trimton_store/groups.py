"""Keeps each failure group true to its cases, and says whether a case's failure is new."""

from sqlalchemy import ColumnElement, exists, func, or_, select, update
from sqlalchemy.orm import Session

from trimton.model.result import Outcome
from trimton.report.document import ResultDocument
from trimton_store.audit import SERVICE, Action, record
from trimton_store.database import take_turn
from trimton_store.fixes import mark_fix
from trimton_store.likeness import group_across_log, group_key, group_without_origin, origin_of
from trimton_store.tables import OCCURRENCES, Group, GroupKey, Novelty, Repro, State, Tag, Triage

# Of equal sizes, the case that went through the most stages. Of those, the newest was tried on the most releases.
BEST_FIRST = (
    Repro.size_after.is_(None),
    Repro.completeness == 0,
    ~or_(Repro.state == State.DONE, Repro.bisects_later),
    Repro.size_after,
    Repro.completeness.desc(),
    Repro.reused_from.is_not(None),
    Repro.number.desc(),
)


def regroup(session: Session, repro: Repro, result: ResultDocument | None) -> None:
    """Puts `repro` in the group of its result's failure, or in none. A retest is no new sighting, so it joins none."""
    key = group_key(result, repro.name) if result else None
    if repro.retest_of or (key is None and repro.group_id is None):
        return
    take_turn(session, "groups")
    session.flush()
    before = session.get(Group, repro.group_id, populate_existing=True) if repro.group_id else None
    if key and before and repro.bisects_later:  # Its failure is the same, even if more is known of it now.
        repro.group_key = key
        if not session.get(GroupKey, key):
            session.add(GroupKey(key=key, group_id=before.id))
    elif key != repro.group_key:
        repro.group_key = key
        _join(session, repro, _group_of(session, repro, result, key) if result and key else None, is_erased=not result)
    for group in {before, repro.group}:
        if group:
            refresh_group(session, group, releases_too=group is not repro.group or _tells_of_releases(session, repro))


def _join(session: Session, repro: Repro, group: Group | None, *, is_erased: bool = False) -> None:
    if group is repro.group:
        return
    if repro.group and not is_erased:
        take_back_regression(session, repro, repro.group)
    repro.novelty = _greet(session, repro, group) if group else None
    repro.group = group
    session.flush()
    session.execute(update(Tag).filter_by(repro_number=repro.number).values(group_id=repro.group_id))


def move_cases(session: Session, which: ColumnElement[bool], group: Group) -> None:
    session.execute(
        update(Tag).where(Tag.repro_number.in_(select(Repro.number).where(which))).values(group_id=group.id)
    )
    session.execute(update(Repro).where(which).values(group_id=group.id))


def refresh_group(session: Session, group: Group, *, releases_too: bool = True) -> None:
    members = Repro.group_id == group.id
    if not (smallest := session.scalar(select(Repro).where(members).order_by(*BEST_FIRST).limit(1))):
        session.delete(group)
        return
    totals = (
        select(func.count(), func.min(each.created_at), func.max(each.created_at)).where(each.group_id == group.id)
        for each in OCCURRENCES
    )
    (kept, *kept_ends), (group.expired, *expired_ends) = (session.execute(each).one() for each in totals)
    ends = [end for end in (*kept_ends, *expired_ends) if end]
    group.count, group.first_seen, group.last_seen = kept + group.expired, min(ends), max(ends)
    _follow(group, smallest)
    if releases_too:
        mark_fix(session, group)


def new_group(repro: Repro) -> Group:
    group = Group(count=1, first_seen=repro.created_at, last_seen=repro.created_at)
    _follow(group, repro)
    return group


def _follow(group: Group, smallest: Repro) -> None:
    assert smallest.result and smallest.result.failure
    failure = smallest.result.failure
    group.smallest_id, group.smallest_size = smallest.id, smallest.size_after
    group.signature, group.signature_version, group.kind = failure.signature, failure.signature_version, failure.kind
    group.stage, group.pass_name, group.origin = failure.stage, failure.pass_name, origin_of(smallest.result)
    group.message, group.essence, group.function = failure.message, failure.essence, failure.function


def _tells_of_releases(session: Session, repro: Repro) -> bool:
    """Most nightly cases do not, and to find the fix anew reads every cell of every case."""
    assert repro.group and repro.result
    if (repro.group.outcomes or {}).get(repro.triton or "") != Outcome.SAME:
        return True
    if not (repro.reused_from and (source := session.scalar(select(Repro).filter_by(id=repro.reused_from)))):
        return bool(repro.passes_on or repro.result.bisection.releases)
    return source.group_id != repro.group_id or not source.result or source.result.bisection != repro.result.bisection


def _group_of(session: Session, repro: Repro, result: ResultDocument, key: str) -> Group:
    assert result.failure
    # The same launch goes where it went before: also under another file's name, and after a split.
    twins = select(Repro).where(Repro.launch_key == repro.launch_key, Repro.id != repro.id, Repro.group_id.is_not(None))
    twin = session.scalar(twins.order_by(Repro.number.desc()).limit(1)) if repro.launch_key else None
    if (
        twin
        and twin.group
        and twin.result
        and twin.result.failure
        and twin.result.failure.signature == result.failure.signature
    ):
        return twin.group
    if group := session.scalar(select(Group).join(GroupKey).where(GroupKey.key == key)):
        return group
    group = group_without_origin(session, result, repro.name) or group_across_log(session, result.failure)
    if not group:
        session.add(group := new_group(repro))
    elif not result.failure.stage:  # A log that fits one failure today may fit several tomorrow.
        return group
    session.flush()
    session.add(GroupKey(key=key, group_id=group.id))
    return group


def _greet(session: Session, repro: Repro, group: Group) -> Novelty:
    if not session.scalar(select(exists().where(Repro.group_id == group.id))):
        return Novelty.NEW
    # What was uploaded before the failure was resolved has not come back.
    if group.status != Triage.RESOLVED or (group.resolved_at and repro.created_at < group.resolved_at):
        return Novelty.KNOWN
    _record(session, Action.REGRESS, repro, group, Triage.OPEN)
    group.regressed_by = repro.id
    return Novelty.REGRESSED


def take_back_regression(session: Session, repro: Repro, group: Group) -> None:
    """The case has turned out to show another failure, or none."""
    if group.regressed_by != repro.id:
        return
    later = select(Repro).where(Repro.group_id == group.id, Repro.id != repro.id, Repro.created_at >= group.resolved_at)
    group.regressed_by = session.scalar(later.with_only_columns(Repro.id).order_by(Repro.number).limit(1))
    if not group.regressed_by:
        _record(session, Action.STATUS, repro, group, Triage.RESOLVED, "The case that opened it does not show it.")


def _record(session: Session, action: Action, repro: Repro, group: Group, to: Triage, why: str | None = None) -> None:
    record(session, SERVICE, action, group_id=group.id, repro_id=repro.id, before=group.status, after=to, text=why)
    group.status = to
