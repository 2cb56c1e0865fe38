"""One case's page, its files, and what can be done to it."""

from contextlib import suppress
from typing import Annotated

from fastapi import Form, Request, Response
from sqlalchemy.orm import Session

from trimton.model.progress import Step
from trimton_app.dashboard.findings import findings_of
from trimton_app.dashboard.kept_lines import compare
from trimton_app.dashboard.pages import go_to, page_router, render
from trimton_app.dashboard.plot import size_plot
from trimton_app.dashboard.visitors import TO_READ, Anyone, Submitter, to_change
from trimton_app.repros import changes
from trimton_app.repros.intake import hand_in_again
from trimton_app.repros.routes import download, download_all
from trimton_app.repros.views import progress_of
from trimton_app.service import Service
from trimton_store import repros
from trimton_store.browsing import output_files
from trimton_store.filters import Filters
from trimton_store.fixes import case_releases
from trimton_store.github import posting
from trimton_store.github.status import delivery_status
from trimton_store.precedents import lacks_bisection
from trimton_store.tables import UNFINISHED, Repro, State

router = page_router("/cases/{id}")
router.add_api_route("/files/{name:path}", download, dependencies=TO_READ)
router.add_api_route("/files.zip", download_all, dependencies=TO_READ)

RELATED_SHOWN = 8
FILES_SHOWN = 8
SHOWN_ELSEWHERE = ("minimized.py", "original.py", "launch.py", "reproducer.mlir", "report.md", "result.json")


@router.get("", dependencies=TO_READ)
def show(request: Request, id: str, service: Service, unchanged: bool = False) -> Response:
    with service.database.read() as session:
        repro = repros.get_repro(session, id)
        files, releases = output_files(session, repro), case_releases(session, repro)
        findings = findings_of(repro.result, releases)
        return render(
            request,
            "case.html",
            repro=repro,
            result=repro.result,
            active=repro.state in UNFINISHED,
            unchanged=unchanged,
            can_bisect=repro.state == State.DONE and lacks_bisection(repro),
            broker_is_down=repro.state == State.QUEUED and not service.broker.is_reachable(),
            progress=progress_of(session, repro),
            steps=_steps(repro),
            files=files,
            comparison=compare(files),
            more_files=[name for name in files if name not in (*SHOWN_ELSEWHERE, *findings.tests)][:FILES_SHOWN],
            releases=releases,
            findings=findings,
            plot=size_plot([(sample.seconds, sample.size) for sample in repro.samples], repro.seconds),
            related=_related(session, repro),
            comment=posting.preview(session, service.settings, repro),
            delivery=delivery_status(session, service.settings, repro),
            may_post=bool(service.settings.github_repos),
        )


@router.post("/cancel", dependencies=to_change())
def cancel(id: str, service: Service, token: Submitter) -> Response:
    changes.cancel(service, token, id)
    return go_to(f"/cases/{id}")


@router.post("/rerun", dependencies=to_change("once"))
async def rerun(
    request: Request, id: str, token: Submitter, once: Annotated[str, Form(max_length=200)] = ""
) -> Response:
    return go_to(f"/cases/{(await hand_in_again(request, token, id, once or None)).id}")


@router.post("/bisect", dependencies=to_change()[1:])
def bisect(id: str, service: Service, visitor: Anyone) -> Response:
    assert visitor.token  # The form's key was its own.
    changes.bisect(service, visitor.token, id)
    return go_to(f"/cases/{id}")


@router.post("/github", dependencies=to_change("issue"))
def post_comment(
    id: str, service: Service, token: Submitter, issue: Annotated[str, Form(max_length=200)] = ""
) -> Response:
    changes.post(service, token, id, issue)
    return go_to(f"/cases/{id}#github")


@router.post("/github/cancel", dependencies=to_change())
def cancel_post(id: str, service: Service, token: Submitter) -> Response:
    changes.cancel_post(service, token, id)
    return go_to(f"/cases/{id}#github")


@router.post("/delete", dependencies=to_change())
def delete(id: str, service: Service, token: Submitter) -> Response:
    with suppress(repros.NotFound):  # The first of two clicks has done it.
        changes.erase(service, token, id)
    return go_to("/cases")


def _steps(repro: Repro) -> list[Step]:
    return [step for step in Step if step != Step.WAIT and (step != Step.BISECT or repro.bisect or repro.bisects_later)]


def _related(session: Session, repro: Repro) -> list[Repro]:
    if repro.group_id is None:
        return []
    members = repros.list_repros(session, Filters(group_id=repro.group_id), RELATED_SHOWN + 1).repros
    return [other for other in members if other.id != repro.id][:RELATED_SHOWN]
