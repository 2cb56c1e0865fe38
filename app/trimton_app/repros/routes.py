import io
import zipfile
from pathlib import PurePosixPath
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Depends, Form, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from trimton_app.auth.bearer import MAY_READ, MAY_SUBMIT, Submitter, SubmitterOrTriager
from trimton_app.fields import only_documented_fields
from trimton_app.problems import documented
from trimton_app.repros import changes
from trimton_app.repros.forms import ListQuery, SubmissionForm
from trimton_app.repros.intake import hand_in, hand_in_again
from trimton_app.repros.views import Accepted, Detail, Listing, Log, LogLine, detail_of, listing_of
from trimton_app.service import Service
from trimton_store import repros
from trimton_store.browsing import output_files
from trimton_store.tables import Repro, State

GUARDS = (MAY_READ, Depends(only_documented_fields))
IdempotencyKey = Annotated[str, Header(max_length=200, description="Makes a rerun safe to send twice.")]

router = APIRouter(prefix="/repro", tags=["cases"], dependencies=GUARDS, responses=documented(401, 403, 422, 503))
intake = APIRouter(prefix="/repro", tags=["cases"], dependencies=[MAY_SUBMIT, *GUARDS[1:]], responses=router.responses)

BYTES = "application/octet-stream"
A_FILE = {200: {"content": {BYTES: {"schema": {"type": "string", "format": "binary"}}}}, **documented(404)}


@intake.post("", status_code=202, responses=documented(400, 403, 413, 429))
async def submit(
    form: Annotated[SubmissionForm, Form(media_type="multipart/form-data")],
    token: Submitter,
    request: Request,
    idempotency_key: IdempotencyKey = "",
) -> Accepted:
    """Queue a failing script. An identical upload by the same token is answered with the job that it has."""
    submission = await run_in_threadpool(form.submission)
    repro = await hand_in(request, token, submission, rerun=form.rerun, key=idempotency_key or None)
    return _accepted(request, repro)


@router.get("")
def browse(query: Annotated[ListQuery, Query()], service: Service) -> Listing:
    """List cases, newest first."""
    with service.database.read() as session:
        page = repros.list_repros(session, query.filters(group_id=query.group), query.limit, query.before)
    return listing_of(page)


@router.get("/{id}", responses=documented(404))
def show(id: str, service: Service) -> Detail:
    """A case's state, its progress and its best result so far."""
    with service.database.read() as session:
        return detail_of(session, repros.get_repro(session, id))


@router.get("/{id}/files/{name:path}", response_class=Response, responses=A_FILE)
def download(id: str, name: str, service: Service) -> Response:
    """An output file, or the upload: under its own name, and under the name `upload`."""
    with service.database.read() as session:
        repro = repros.get_repro(session, id)
        content = repros.read_file(session, repro, name)
    saved_as = PurePosixPath((repro.name if name == repros.UPLOAD else name).partition("::")[0]).name
    # Never shown in place: the content is the submitter's, and could be a page.
    disposition = f"attachment; filename*=UTF-8''{quote(saved_as, safe='')}"
    return Response(content, 200, {"Content-Disposition": disposition, "X-Content-Type-Options": "nosniff"}, BYTES)


@router.get("/{id}/files.zip", response_class=Response, responses=A_FILE)
def download_all(id: str, service: Service) -> Response:
    """Every output file, in one zip archive."""
    with service.database.read() as session:
        repro = repros.get_repro(session, id)
        files, folder = output_files(session, repro), f"trimton-{repro.id}"
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(f"{folder}/{name}", text)
    return Response(content.getvalue(), 200, {"Content-Disposition": f"attachment; filename={folder}.zip"}, BYTES)


@router.get("/{id}/log", responses=documented(404))
def log(id: str, service: Service) -> Log:
    """What the job did, oldest first."""
    with service.database.read() as session:
        return Log(items=[LogLine.model_validate(line) for line in repros.get_repro(session, id).log])


@router.post("/{id}/rerun", status_code=202, responses=documented(404, 429))
async def rerun(id: str, token: Submitter, request: Request, idempotency_key: IdempotencyKey = "") -> Accepted:
    """Reduce the upload anew, as a new case of this token's, without its GitHub issue."""
    return _accepted(request, await hand_in_again(request, token, id, idempotency_key or None))


@router.post("/{id}/bisect", status_code=202, responses=documented(404, 409))
def bisect(id: str, token: SubmitterOrTriager, service: Service) -> Detail:
    """Add a bisection to a case that has none. Nothing is reduced again."""
    changes.bisect(service, token, id)
    return show(id, service)


@router.post("/{id}/cancel", responses=documented(403, 404, 409))
def cancel(id: str, token: Submitter, service: Service) -> Detail:
    """Stop a job. Its best result so far stays."""
    changes.cancel(service, token, id)
    return show(id, service)


@router.delete("/{id}", status_code=204, responses=documented(403, 404))
def erase(id: str, token: Submitter, service: Service) -> None:
    """Stop a job, and erase the upload with all that came of it."""
    changes.erase(service, token, id)


def _accepted(request: Request, repro: Repro) -> Accepted:
    return Accepted(id=repro.id, state=State(repro.state), url=str(request.url_for("show", id=repro.id)))
