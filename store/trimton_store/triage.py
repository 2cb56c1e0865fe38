"""What people decide about a failure. Each change is recorded with who made it."""

import re
from collections.abc import Collection

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from trimton.model.errors import BadInput
from trimton_store.audit import Action, Actor, list_events, name_of, record
from trimton_store.browsing import get_group
from trimton_store.database import take_turn
from trimton_store.groups import move_cases, new_group, refresh_group, take_back_regression
from trimton_store.tables import AuditEvent, ExpiredCase, Group, GroupKey, Repro, Triage

MAX_NOTE = 10_000
MAX_NAME = 200
MAX_URL = 500
_WEB_ADDRESS = re.compile(r"https?://[\w-][\w.:-]*([/?#]\S*)?")


def lock_group(session: Session, number: int) -> Group:
    """Every function below takes a group from here. A merged one's number gives the group that it went into."""
    take_turn(session, "groups")
    group = get_group(session, number)
    session.refresh(group)
    return group


def set_status(session: Session, group: Group, status: Triage, by: Actor, reason: str | None = None) -> bool:
    """False if it had that status."""
    if group.status == status:
        return False
    event = record(session, by, Action.STATUS, group_id=group.id, before=group.status, after=status, text=reason)
    group.status, group.regressed_by = status, None
    if status == Triage.RESOLVED:
        group.resolved_at = event.at
    return True


def assign(session: Session, group: Group, assignee: str | None, by: Actor) -> None:
    assignee = (assignee or "").strip() or None
    if assignee and (len(assignee) > MAX_NAME or not assignee.isprintable()):
        raise BadInput(f"An assignee is one line of at most {MAX_NAME} characters.")
    if assignee != group.assignee:
        record(session, by, Action.ASSIGN, group_id=group.id, before=group.assignee, after=assignee)
        group.assignee = assignee


def link(session: Session, group: Group, issue: str | None, by: Actor) -> None:
    """Nothing is ever sent to it, or fetched from it."""
    issue = (issue or "").strip() or None
    if issue and (len(issue) > MAX_URL or not (_WEB_ADDRESS.fullmatch(issue) and issue.isprintable())):
        raise BadInput("The upstream issue must be a web address, such as https://github.com/OWNER/NAME/issues/1.")
    if issue != group.upstream_issue:
        record(session, by, Action.LINK, group_id=group.id, before=group.upstream_issue, after=issue)
        group.upstream_issue = issue


def add_note(session: Session, group: Group, text: str, by: Actor) -> AuditEvent:
    text = text.replace("\r\n", "\n").strip()
    if not 0 < len(text) <= MAX_NOTE:
        raise BadInput(f"A note needs some text, and has at most {MAX_NOTE:,} characters.")
    last = next(iter(history(session, group, 1)), None)
    if last and (last.action, last.actor, last.text) == (Action.NOTE, name_of(by), text):  # It was sent twice.
        return last
    event = record(session, by, Action.NOTE, group_id=group.id, text=text)
    session.flush()
    return event


def merge(session: Session, number: int, into: int, by: Actor) -> Group:
    """The group that remains keeps its status. It takes the other's assignee and link where it has none."""
    source, target = _lock_with_cases(session, number), lock_group(session, into)
    if source is target:
        if number == into:
            raise BadInput("A failure cannot be merged into itself.")
        return target
    record(session, by, Action.MERGE, group_id=source.id, before=str(source.id), after=str(target.id))
    assign(session, target, target.assignee or source.assignee, by)
    link(session, target, target.upstream_issue or source.upstream_issue, by)
    move_cases(session, Repro.group_id == source.id, target)
    for table in (GroupKey, ExpiredCase):
        session.execute(update(table).filter_by(group_id=source.id).values(group_id=target.id))
    session.execute(update(Group).filter_by(merged_into=source.id).values(merged_into=target.id))
    source.merged_into, source.count, source.expired = target.id, 0, 0
    source.message, source.essence, source.function, source.origin = "", None, None, None  # its cases may be erased
    refresh_group(session, target)
    return target


def split(session: Session, number: int, cases: Collection[str], by: Actor) -> Group:
    """Makes a new, open failure of `cases`. Later cases follow them, unless one that stays has the same key."""
    old = _lock_with_cases(session, number)
    members, chosen = Repro.group_id == old.id, Repro.id.in_(cases)
    leaving = session.scalars(select(Repro).where(members, chosen).order_by(Repro.number)).all()
    if strangers := set(cases) - {repro.id for repro in leaving}:
        raise BadInput(f"Case {min(strangers)[:60]} is not a case of failure {old.id}.")
    if not 0 < len(leaving) < old.kept:
        raise BadInput("Choose some of the failure's cases to split off, and leave at least one.")
    session.add(new := new_group(leaving[0]))
    session.flush()
    move_cases(session, members & chosen, new)
    left_behind = exists().where(members, Repro.group_key == GroupKey.key)
    theirs = GroupKey.key.in_({repro.group_key for repro in leaving})
    session.execute(update(GroupKey).where(GroupKey.group_id == old.id, theirs, ~left_behind).values(group_id=new.id))
    ids = " ".join(repro.id for repro in leaving)
    for group in (old, new):
        refresh_group(session, group)
        record(session, by, Action.SPLIT, group_id=group.id, before=str(old.id), after=str(new.id), text=ids)
    new.announced_fix = new.fixed_in
    for repro in leaving:
        take_back_regression(session, repro, old)
    return new


def merged_numbers(session: Session, group: Group) -> list[int]:
    """Of the failures that went into this one. Their history is its own."""
    return list(session.scalars(select(Group.id).filter_by(merged_into=group.id).order_by(Group.id)))


def history(session: Session, group: Group, limit: int, before: int | None = None) -> list[AuditEvent]:
    return list_events(session, limit, before, groups=[group.id, *merged_numbers(session, group)])


def _lock_with_cases(session: Session, number: int) -> Group:
    """Cases are locked before groups, as everywhere else."""
    members = select(Repro.number).where(Repro.group_id == get_group(session, number).id)
    session.execute(members.order_by(Repro.number).with_for_update())
    return lock_group(session, number)
