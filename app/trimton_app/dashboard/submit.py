"""The submit page."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Query, Request, Response

from trimton.errors import BadInput
from trimton.intake.case import Case
from trimton.targets import TARGETS
from trimton_app.dashboard.draft import Draft, read_draft
from trimton_app.dashboard.pages import go_to, page_router, render
from trimton_app.dashboard.visitors import TO_CHANGE, Anyone, require_submitter
from trimton_app.problems import status_of
from trimton_app.service import Service
from trimton_store.repros import get_repro
from trimton_store.submissions import MAX_BUDGET_SECONDS, MAX_UPLOAD_BYTES, Submission, understand

router = page_router("/submit")


@router.get("", dependencies=[Depends(require_submitter)])
def start(request: Request, service: Service, like: Annotated[str, Query()] = "") -> Response:
    if not like:
        return _page(request, Draft.blank())
    with service.database.read() as session:
        repro = get_repro(session, like)
        earlier = Submission.of(repro)
    # A case with a result has its comment, and a second one is for the user to ask for.
    return _page(request, Draft.like(replace(earlier, github_issue=None) if repro.status else earlier, like))


@router.post("", dependencies=TO_CHANGE)
def send(request: Request, draft: Annotated[Draft, Depends(read_draft)], service: Service, visitor: Anyone) -> Response:
    """With `check`, it only shows what was understood."""
    try:
        submission = _with_kept_upload(service, draft).submission()
        if draft.get("check"):
            return _page(request, draft, case=understand(submission))
        return go_to(f"/cases/{service.submit(submission, visitor.name).id}")
    except BadInput as error:
        return _page(request, draft, status_of(error), problem=str(error))


def _with_kept_upload(service: Service, draft: Draft) -> Draft:
    if draft.file or draft.get("pasted").strip() or not draft.get("upload_of"):
        return draft
    earlier = _earlier(service, draft.get("upload_of"))
    return replace(draft, file=(earlier.name, earlier.content))


def _earlier(service: Service, repro_id: str) -> Submission:
    with service.database.read() as session:
        return Submission.of(get_repro(session, repro_id))


def _page(request: Request, draft: Draft, status: int = 200, case: Case | None = None, problem: str = "") -> Response:
    limits = {"max_bytes": MAX_UPLOAD_BYTES, "max_budget": MAX_BUDGET_SECONDS}
    return render(request, "submit.html", status, draft=draft, case=case, problem=problem, targets=TARGETS, **limits)
