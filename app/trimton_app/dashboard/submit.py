"""The submit page."""

from contextlib import suppress
from secrets import token_hex
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from trimton.model.errors import BadInput
from trimton.model.targets import TARGETS
from trimton_app.dashboard.draft import FIELDS, Draft, read_draft
from trimton_app.dashboard.pages import go_to, page_router, render
from trimton_app.dashboard.reading import Reading
from trimton_app.dashboard.visitors import Submitter, to_change
from trimton_app.problems import status_of
from trimton_app.repros.intake import earlier_submission, hand_in, understand
from trimton_app.service import Service
from trimton_store.repros import NotFound, get_repro
from trimton_store.submissions import MAX_BUDGET_SECONDS, MAX_UPLOAD_BYTES, Submission

router = page_router("/submit")


@router.get("")
def start(request: Request, service: Service, token: Submitter, like: Annotated[str, Query()] = "") -> Response:
    if not like:
        return _page(Reading(request, token, Draft.blank()))
    with service.database.read() as session:
        repro = get_repro(session, like)
        earlier = Submission.of(repro)
    # A case with a result has its comment, and a second one is for the user to ask for.
    draft = Draft.like(earlier.unposted() if repro.status else earlier, like)
    return _page(Reading(request, token, draft, earlier))


@router.post("", dependencies=to_change(*FIELDS))
async def send(
    request: Request, draft: Annotated[Draft, Depends(read_draft)], service: Service, token: Submitter
) -> Response:
    """With `check`, it only shows what was understood."""
    reading, key = Reading(request, token, draft), draft.get("once")[:200] or token_hex(12)
    if like := draft.get("like") or draft.get("upload_of"):
        with suppress(NotFound):
            reading.earlier = await run_in_threadpool(earlier_submission, service, like)
    try:
        submission = await reading.submission()
        if draft.get("check"):
            return await run_in_threadpool(_page, reading, case=await understand(request, token, submission))
        repro = await hand_in(request, token, submission, key=key)
    except BadInput as error:
        trouble = {"problem": reading.worded(error), "cited": reading.cited_line(error)}
        return await run_in_threadpool(_page, reading, status_of(error), **trouble)
    return go_to(f"/cases/{repro.id}{'' if repro.request_key == key else '?unchanged=1'}")


def _page(reading: Reading, status: int = 200, /, **found: Any) -> Response:
    limits = {"max_bytes": MAX_UPLOAD_BYTES, "max_budget": MAX_BUDGET_SECONDS, "targets": TARGETS}
    values = {"case": None, "problem": "", "cited": None} | found | limits
    return render(reading.request, "submit.html", status, draft=reading.draft.to_show(), reading=reading, **values)
