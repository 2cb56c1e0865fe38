from typing import Annotated

from fastapi import APIRouter, Path, Query

from trimton_app.auth.bearer import Admin, Triager
from trimton_app.failures.forms import AuditQuery, FailureChange, FailureQuery, Merge, NewNote, Split
from trimton_app.failures.views import (
    Event,
    FailureDetail,
    FailureListing,
    FailureSummary,
    History,
    detail_of,
    history_of,
)
from trimton_app.problems import documented
from trimton_app.repros.forms import OccurrenceQuery, Paging
from trimton_app.repros.routes import GUARDS
from trimton_app.repros.views import Listing, listing_of
from trimton_app.service import Service
from trimton_store import triage
from trimton_store.audit import list_events
from trimton_store.browsing import get_group, list_groups
from trimton_store.repros import list_repros

router = APIRouter(tags=["failures"], dependencies=GUARDS, responses=documented(401, 403, 422, 503))

FailureNumber = Annotated[int, Path(ge=1, lt=2**53)]
OF_ONE = documented(404)
OF_A_BODY = documented(400, 404, 413)


@router.get("/failure")
def list_failures(query: Annotated[FailureQuery, Query()], service: Service) -> FailureListing:
    """List failures. One passes the filters for cases if one of its cases passes them all."""
    with service.database.read() as session:
        offset = (query.page - 1) * query.limit
        rows = list_groups(session, query.of_groups(query.status), query.order, offset, query.limit + 1)
    items = [FailureSummary.model_validate(group) for group, _ in rows[: query.limit]]
    return FailureListing(items=items, next=query.page + 1 if len(rows) > query.limit else None)


@router.get("/failure/{number}", responses=OF_ONE)
def show_failure(number: FailureNumber, service: Service) -> FailureDetail:
    """A failure, with where and when it was seen. A merged one's number gives the one that it went into."""
    with service.database.read() as session:
        return detail_of(session, get_group(session, number))


@router.get("/failure/{number}/occurrences", responses=OF_ONE)
def list_occurrences(number: FailureNumber, query: Annotated[OccurrenceQuery, Query()], service: Service) -> Listing:
    """Its cases, newest first."""
    with service.database.read() as session:
        filters = query.filters(group_id=get_group(session, number).id)
        return listing_of(list_repros(session, filters, query.limit, query.before))


@router.get("/failure/{number}/history", responses=OF_ONE)
def show_history(number: FailureNumber, query: Annotated[Paging, Query()], service: Service) -> History:
    """Its notes and every change, newest first, with those of the failures that were merged into it."""
    with service.database.read() as session:
        events = triage.history(session, get_group(session, number), query.limit + 1, query.before)
    return history_of(events, query.limit)


@router.patch("/failure/{number}", responses=OF_A_BODY)
def change_failure(number: FailureNumber, change: FailureChange, token: Triager, service: Service) -> FailureDetail:
    """Set its status, its assignee or its upstream issue."""
    with service.database.write() as session:
        group, given = triage.lock_group(session, number), change.model_fields_set
        if "status" in given:
            triage.set_status(session, group, change.status, token)
        if "assignee" in given:
            triage.assign(session, group, change.assignee, token)
        if "upstream_issue" in given:
            triage.link(session, group, change.upstream_issue, token)
    return show_failure(number, service)


@router.post("/failure/{number}/notes", status_code=201, responses=OF_A_BODY)
def add_note(number: FailureNumber, note: NewNote, token: Triager, service: Service) -> Event:
    with service.database.write() as session:
        event = triage.add_note(session, triage.lock_group(session, number), note.text, token)
    return Event.model_validate(event)


@router.post("/failure/{number}/merge", responses=OF_A_BODY)
def merge_failure(number: FailureNumber, merge: Merge, token: Triager, service: Service) -> FailureDetail:
    """Move its cases, and those still to come, into another failure, which is returned."""
    with service.database.write() as session:
        triage.merge(session, number, merge.into, token)
    return show_failure(number, service)


@router.post("/failure/{number}/split", status_code=201, responses=OF_A_BODY)
def split_failure(number: FailureNumber, split: Split, token: Triager, service: Service) -> FailureDetail:
    """Make a new failure of some of its cases. This also undoes a merge."""
    with service.database.write() as session:
        new = triage.split(session, number, split.cases, token)
    return show_failure(new.id, service)


@router.get("/audit")
def list_changes(query: Annotated[AuditQuery, Query()], _token: Admin, service: Service) -> History:
    """Every change to a failure, a case or a token, newest first."""
    with service.database.read() as session:
        equal = {"actor": query.actor, "action": query.action, "repro_id": query.case}
        groups = [query.failure] if query.failure else None
        return history_of(list_events(session, query.limit + 1, query.before, groups=groups, **equal), query.limit)
