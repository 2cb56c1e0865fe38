"""What a person can do about a case's comment."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from trimton.model.errors import BadInput
from trimton.report.markup import Element
from trimton_store.database import now
from trimton_store.github.comment import report_comment
from trimton_store.github.issues import Issue, refusal
from trimton_store.github.outbox import delivery_for, has_news
from trimton_store.github.sending import halt
from trimton_store.github.status import UNANSWERED, is_placed
from trimton_store.github.tables import Delivery, DeliveryState
from trimton_store.repros import AlreadyFinished, get_repro
from trimton_store.results import write_log
from trimton_store.settings import Settings
from trimton_store.submissions import check_issue_url
from trimton_store.tables import UNFINISHED, Repro

DELETED = "The comment was deleted on GitHub. It is not posted again unless you ask."
UNSENT = (DeliveryState.WAITING, DeliveryState.PENDING)


def preview(session: Session, settings: Settings, repro: Repro) -> Element | None:
    """The case's own report, as it would be posted now. None while the job has nothing to show."""
    return None if repro.state in UNFINISHED and not repro.status else report_comment(session, settings, repro)


def check_issue(settings: Settings, issue: str) -> None:
    check_issue_url(issue)
    if reason := refusal(settings, Issue.at(issue)):
        raise BadInput(reason)


def post(session: Session, settings: Settings, repro_id: str, issue: str | None = None) -> bool:
    """Posts to `issue`, or else to the case's own. This is also how to retry. False if that is under way already."""
    repro = get_repro(session, repro_id, lock=True)
    if not (issue := (issue or "").strip() or repro.github_issue):
        raise BadInput("This case has no issue: give the URL of the one to post to.")
    check_issue(settings, issue)
    delivery = delivery_for(session, repro, issue)
    if Issue.at(delivery.issue) != Issue.at(issue):
        _redirect(session, repro, delivery)
    elif delivery.state in UNSENT and delivery.insistent and not delivery.error:
        return False
    repro.github_issue = delivery.issue = issue
    delivery.comment_id = delivery.digest = None  # The comment may be gone. If not, its marker finds it.
    delivery.insistent, delivery.failures, delivery.error = True, 0, None
    delivery.changed = has_news(repro, delivery)
    delivery.state = DeliveryState.PENDING if delivery.changed else DeliveryState.WAITING
    delivery.due_at = now(session) if delivery.changed else None
    return True


def cancel(session: Session, repro_id: str) -> bool:
    """False if it was cancelled before."""
    repro = get_repro(session, repro_id, lock=True)
    if not repro.github_issue:
        raise AlreadyFinished("This case has no issue, so there is no post to cancel.")
    delivery = delivery_for(session, repro, repro.github_issue)
    if delivery.state == DeliveryState.CANCELLED:
        return False
    if delivery.state not in UNSENT:
        raise AlreadyFinished(f"There is no post to cancel: its state is {delivery.state}.")
    halt(delivery, DeliveryState.CANCELLED)
    return True


def note_deletion(session: Session, comment_id: int) -> bool:
    """Whether it was a case's comment."""
    ours = select(Delivery).where(Delivery.comment_id == comment_id, Delivery.repro_id.is_not(None))
    for delivery in (deliveries := session.scalars(ours.order_by(Delivery.id).with_for_update()).all()):
        delivery.comment_url = None
        halt(delivery, DeliveryState.FAILED, DELETED)
    return bool(deliveries)


def _redirect(session: Session, repro: Repro, delivery: Delivery) -> None:
    """`may_exist` stays, for a post that is later led back to its first issue."""
    if is_placed(delivery):
        raise BadInput(f"A case has one comment, and this one's is in {delivery.issue}.")
    if delivery.may_exist and delivery.state != DeliveryState.FAILED:
        write_log(session, repro, f"Nothing more is sent to {delivery.issue}. {UNANSWERED}")
    delivery.comment_url = None
    halt(delivery, DeliveryState.WAITING)
