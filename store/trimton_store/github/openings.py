"""The issue that is opened for a new failure, where the operator has turned that on."""

import re

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from trimton_store.database import now, settings_of
from trimton_store.github.issues import Issue, refusal
from trimton_store.github.tables import Delivery, DeliveryState, new_delivery
from trimton_store.settings import Settings
from trimton_store.tables import UNFINISHED, Group, Repro, State, Triage
from trimton_store.tags import REPOSITORY, RUN, tags_of

_ACTIONS_RUN = re.compile(r"https?://(?P<host>[\w.-]+)\S*/actions/runs/")


def audience_of(settings: Settings, repro: Repro) -> str | None:
    """The repository whose readers may see the case's report. Only its upload can name one."""
    if repro.github_issue:
        return Issue.at(repro.github_issue).repository
    tags = tags_of(repro)
    named = tags.get(REPOSITORY, "").lower()
    # A private fork on another GitHub may have the same name.
    if (run := _ACTIONS_RUN.match(tags.get(RUN, ""))) and refusal(settings, Issue(run["host"].lower(), named, 0)):
        return None
    return named if named and named in settings.github_open_issues.split(",") else None


def note_ending(session: Session, repro: Repro) -> None:
    """Only a finished case's failure is certain. It may give the case its failure's issue."""
    settings = settings_of(session)
    if not settings.github_open_issues or repro.state in UNFINISHED or not (group := repro.group):
        return
    repository = _repository_for(settings, repro)
    family = Delivery.failure_id.in_(select(Group.id).where(or_(Group.id == group.id, Group.merged_into == group.id)))
    opening = session.scalar(select(Delivery).where(family).order_by(Delivery.failure_id != group.id, Delivery.id))
    if not opening:
        if repository and group.status == Triage.OPEN and _is_first(session, repro):
            opening = new_delivery("", failure_id=group.id, about_id=repro.id, insistent=False)
            opening.thread = repository
            _make_due(session, opening)
            session.add(opening)
    elif opening.issue:
        if group.regressed_by == repro.id:
            _make_due(session, opening)
        if repository == Issue.at(opening.issue).repository == audience_of(settings, repro):
            repro.github_issue = opening.issue
    elif opening.state == DeliveryState.FAILED and repository == opening.thread:
        _make_due(session, opening)


def _repository_for(settings: Settings, repro: Repro) -> str | None:
    """Where the case's failure would get its issue."""
    if repro.state != State.DONE or repro.github_issue:
        return None
    return audience_of(settings, repro) if REPOSITORY in tags_of(repro) else settings.github_open_issues.split(",")[0]


def _is_first(session: Session, repro: Repro) -> bool:
    others = select(Repro.id).where(Repro.group_id == repro.group_id, Repro.id != repro.id)
    return not session.scalar(others.where(or_(Repro.state == State.DONE, Repro.github_issue.is_not(None))).limit(1))


def _make_due(session: Session, opening: Delivery) -> None:
    opening.state, opening.due_at, opening.changed = DeliveryState.PENDING, now(session), True
