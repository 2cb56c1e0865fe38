"""The issue that is opened for a new failure, where the operator has turned that on."""

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from trimton_store.database import now, settings_of
from trimton_store.github.issues import Issue
from trimton_store.github.tables import Delivery, DeliveryState, new_delivery
from trimton_store.settings import Settings
from trimton_store.tables import Group, Repro, State, Triage
from trimton_store.tags import tags_of

REPOSITORY = "repository"  # the tag


def repository_for(settings: Settings, repro: Repro) -> str | None:
    """The case's own, or else the first. One that names another repository is not published in these."""
    if not settings.github_open_issues:
        return None
    repositories = settings.github_open_issues.split(",")
    named = tags_of(repro).get(REPOSITORY, repositories[0]).lower()
    return named if named in repositories else None


def note_ending(session: Session, repro: Repro) -> None:
    """Only a finished case's failure is certain. It may give the case its failure's issue."""
    settings = settings_of(session)
    if not settings.github_open_issues or repro.state != State.DONE or not (group := repro.group):
        return
    repository = None if repro.github_issue else repository_for(settings, repro)
    if repository and _is_borrowed(session, repro, repository):
        repository = None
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
        if repository == Issue.at(opening.issue).repository:
            repro.github_issue = opening.issue
    elif opening.state == DeliveryState.FAILED and repository == opening.thread:
        _make_due(session, opening)


def _is_borrowed(session: Session, repro: Repro, repository: str) -> bool:
    """Its result is that of a case which was not meant for this repository."""
    source = session.scalar(select(Repro).filter_by(id=repro.reused_from)) if repro.reused_from else None
    if source and source.github_issue:
        return Issue.at(source.github_issue).repository != repository
    return source is not None and repository_for(settings_of(session), source) != repository


def _is_first(session: Session, repro: Repro) -> bool:
    others = select(Repro.id).where(Repro.group_id == repro.group_id, Repro.id != repro.id)
    return not session.scalar(others.where(or_(Repro.state == State.DONE, Repro.github_issue.is_not(None))).limit(1))


def _make_due(session: Session, opening: Delivery) -> None:
    opening.state, opening.due_at, opening.changed = DeliveryState.PENDING, now(session), True
