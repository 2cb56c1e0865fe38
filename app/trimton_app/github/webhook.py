"""GitHub waits 10 s for an answer and never repeats an event, so a command is only stored. A worker does the rest."""

import hmac
import logging
from typing import Annotated, TypeVar
from urllib.parse import parse_qs

from anyio import to_process
from fastapi import APIRouter, Header, HTTPException, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from trimton.model.errors import BadInput
from trimton_app.github.command import find_command, may_hold_command
from trimton_app.problems import Problem, documented
from trimton_app.repros.intake import Readers
from trimton_app.service import Service
from trimton_store.github.closings import note_state, status_after
from trimton_store.github.issues import Issue, refusal
from trimton_store.github.markers import MARKER_START
from trimton_store.github.outbox import Command, add_command
from trimton_store.github.posting import note_deletion
from trimton_store.settings import Settings
from trimton_store.submissions import Store, check_issue_url

# An issue and a comment, each of 65,536 characters, fit even if JSON escapes every one.
MAX_EVENT_BYTES = 2 << 20
# Those characters take at most this many bytes. A worker reads these texts, so this bounds its work too.
Text = Annotated[str, Field(max_length=262_144)]
SHORT_COMMENT = 2000  # characters

E = TypeVar("E", bound=BaseModel)

router = APIRouter(tags=["github"])
logger = logging.getLogger(__name__)


class User(BaseModel):
    login: str


class EventComment(BaseModel):
    id: int = Field(ge=0, lt=2**63)
    body: Text
    user: User | None


class EventIssue(BaseModel):
    html_url: str
    title: Text
    body: Text | None
    user: User | None = None


class CommentEvent(BaseModel):
    action: str
    comment: EventComment
    issue: EventIssue


class ChangedIssue(BaseModel):
    id: int = Field(ge=0, lt=2**63)
    html_url: str
    state_reason: str | None = None
    updated_at: AwareDatetime


class IssueEvent(BaseModel):
    action: str
    issue: ChangedIssue
    sender: User


class Receipt(BaseModel):
    detail: str = Field(description="What became of the event. GitHub shows it under Recent Deliveries.")


@router.post(
    "/webhooks/github",
    responses={
        202: {"model": Receipt, "description": "A command was stored."},
        401: {"model": Problem, "description": "The signature is missing or wrong, or no secret is set."},
        **documented(413, 422, 503),
    },
)
async def webhook(
    request: Request,
    response: Response,
    service: Service,
    x_hub_signature_256: Annotated[str, Header()] = "",
    x_github_event: Annotated[str, Header()] = "",
    x_github_delivery: Annotated[str, Header(max_length=200)] = "",
) -> Receipt:
    """Takes GitHub's events. A `/minimize` comment starts a job that answers in its issue.

    Closing the issue that was opened for a failure resolves the failure.
    """
    body = await _capped_body(request)
    _check_signature(service.settings, body, x_hub_signature_256)
    if x_github_event == "issues":
        return Receipt(detail=await run_in_threadpool(_note_state, service, body))
    if x_github_event != "issue_comment":
        return Receipt(detail="Ignored: only issues and their comments matter.")
    event, readers = await run_in_threadpool(_event, CommentEvent, body), request.app.state.readers
    if event.action == "deleted" and await run_in_threadpool(_note_deletion, service, event.comment):
        return Receipt(detail="Noted: a case's comment was deleted.")
    if (
        event.action != "created"
        or not event.comment.user
        or not (found := await _command_in(event.comment.body, readers))
    ):
        return Receipt(detail="Ignored: this is not a new /minimize comment.")
    issue = event.issue
    reporter = issue.user.login if issue.user else ""
    command = Command(event.comment.user.login, *found, issue.title, issue.body or "", reporter)
    if reason := await run_in_threadpool(_store_command, service, event, command, x_github_delivery):
        return Receipt(detail=f"Ignored: {reason}")
    response.status_code = 202
    return Receipt(detail="Stored. The job starts if the commenter has write permission.")


async def _capped_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_EVENT_BYTES:
            raise HTTPException(413, f"The event is larger than the limit of {MAX_EVENT_BYTES >> 20} MB.")
    return bytes(body)


def _check_signature(settings: Settings, body: bytes, signature: str) -> None:
    if not settings.github_webhook_secret:
        raise HTTPException(401, "TRIMTON_GITHUB_WEBHOOK_SECRET is not set, so no event can be trusted.")
    digest = hmac.digest(settings.github_webhook_secret.get_secret_value().encode(), body, "sha256")
    if not hmac.compare_digest(f"sha256={digest.hex()}".encode(), signature.encode()):
        raise HTTPException(401, "X-Hub-Signature-256 does not match TRIMTON_GITHUB_WEBHOOK_SECRET.")


def _event(shape: type[E], body: bytes) -> E:
    # A new webhook's content type is a form, unless its maker changes that.
    is_form = body.startswith(b"payload=")
    payload = parse_qs(body.decode(errors="replace"), keep_blank_values=True)["payload"][0] if is_form else body
    try:
        return shape.model_validate_json(payload)
    except ValidationError:
        raise BadInput("The body is not the event that X-GitHub-Event names.") from None


async def _command_in(comment: str, readers: Readers) -> tuple[str, str] | None:
    """Anyone can write a comment whose Markdown takes seconds to parse. That must not hold this process's GIL."""
    if not may_hold_command(comment):
        return None
    if len(comment) <= SHORT_COMMENT:
        return await run_in_threadpool(find_command, comment)
    return await to_process.run_sync(find_command, comment, cancellable=True, limiter=readers.comments)


def _note_state(store: Store, body: bytes) -> str:
    event = _event(IssueEvent, body)
    if event.action not in ("closed", "reopened"):
        return "Ignored: the issue was neither closed nor reopened."
    issue = event.issue
    check_issue_url(issue.html_url)
    if reason := refusal(store.settings, Issue.at(issue.html_url)):
        return f"Ignored: {reason}"
    status = status_after("open" if event.action == "reopened" else "closed", issue.state_reason)
    with store.database.write() as session:
        group = note_state(session, issue.id, status, issue.updated_at, f"github:{event.sender.login}")
    if not group:
        return "Ignored: the issue was not opened for a failure, or this event or a later one has been noted."
    return f"Noted: failure {group.id} is {status}."


def _note_deletion(store: Store, comment: EventComment) -> bool:
    if not comment.body.startswith(MARKER_START):
        return False
    with store.database.write() as session:
        return note_deletion(session, comment.id)


def _store_command(store: Store, event: CommentEvent, command: Command, event_id: str) -> str | None:
    """Returns the reason if it does not."""
    comment, issue = event.comment, event.issue
    check_issue_url(issue.html_url)
    if reason := refusal(store.settings, Issue.at(issue.html_url)):
        logger.warning("A /minimize command was ignored: %s", reason)
        return reason
    with store.database.write() as session:
        is_new = add_command(session, issue.html_url, command, event_id=event_id or None, comment_id=comment.id)
    return None if is_new else "this command has been delivered before."
