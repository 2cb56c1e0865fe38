"""One failure's page, and its triage."""

from typing import Annotated

from fastapi import Form, Query, Request, Response

from trimton_app.dashboard.pages import go_to, page_router, render
from trimton_app.dashboard.visitors import TO_READ, Triager, to_triage
from trimton_app.failures.forms import MAX_SPLIT
from trimton_app.failures.routes import FailureNumber
from trimton_app.failures.views import DAYS
from trimton_app.repros.forms import Number
from trimton_app.service import Service
from trimton_store import browsing, triage
from trimton_store.filters import Filters
from trimton_store.repros import get_repro, list_repros
from trimton_store.tables import Triage

router = page_router("/failures/{number}")

CASES_SHOWN = 30
EVENTS_SHOWN = 50

Text = Annotated[str, Form()]


@router.get("", dependencies=TO_READ)
def show(
    request: Request, number: FailureNumber, service: Service, before: Annotated[Number | None, Query()] = None
) -> Response:
    with service.database.read() as session:
        if (group := browsing.get_group(session, number)).id != number:
            return go_to(f"/failures/{group.id}")
        smallest, events = (
            get_repro(session, group.smallest_id),
            triage.history(session, group, EVENTS_SHOWN + 1, before),
        )
        return render(
            request,
            "failure.html",
            group=group,
            smallest=smallest,
            passed_over=browsing.passed_over(session, group),
            files=browsing.output_files(session, smallest),
            releases=group.outcomes,
            ends=browsing.first_and_last(session, group),
            days=browsing.daily_counts(session, group, DAYS),
            page=list_repros(session, Filters(group_id=group.id), CASES_SHOWN),
            events=events[:EVENTS_SHOWN],
            has_older=len(events) > EVENTS_SHOWN,
        )


@router.post("/status", dependencies=to_triage("status"))
def set_status(number: FailureNumber, status: Annotated[Triage, Form()], token: Triager, service: Service) -> Response:
    with service.database.write() as session:
        triage.set_status(session, triage.lock_group(session, number), status, token)
    return go_to(f"/failures/{number}")


@router.post("/assignee", dependencies=to_triage("assignee"))
def assign(number: FailureNumber, token: Triager, service: Service, assignee: Text = "") -> Response:
    with service.database.write() as session:
        triage.assign(session, triage.lock_group(session, number), assignee, token)
    return go_to(f"/failures/{number}")


@router.post("/upstream_issue", dependencies=to_triage("upstream_issue"))
def link(number: FailureNumber, token: Triager, service: Service, upstream_issue: Text = "") -> Response:
    with service.database.write() as session:
        triage.link(session, triage.lock_group(session, number), upstream_issue, token)
    return go_to(f"/failures/{number}")


@router.post("/notes", dependencies=to_triage("text"))
def add_note(number: FailureNumber, token: Triager, service: Service, text: Text = "") -> Response:
    with service.database.write() as session:
        triage.add_note(session, triage.lock_group(session, number), text, token)
    return go_to(f"/failures/{number}#history")


@router.post("/merge", dependencies=to_triage("into"))
def merge(number: FailureNumber, into: Annotated[Number, Form()], token: Triager, service: Service) -> Response:
    with service.database.write() as session:
        return go_to(f"/failures/{triage.merge(session, number, into, token).id}")


@router.post("/split", dependencies=to_triage("cases"))
def split(
    number: FailureNumber,
    token: Triager,
    service: Service,
    cases: Annotated[list[str] | None, Form(max_length=MAX_SPLIT)] = None,
) -> Response:
    with service.database.write() as session:
        return go_to(f"/failures/{triage.split(session, number, cases or [], token).id}")
