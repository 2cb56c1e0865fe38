"""The lists of failures and of cases."""

from typing import Annotated, Any, Literal

from fastapi import Query, Request, Response
from pydantic import BaseModel, model_validator

from trimton.model.result import Status
from trimton_app.dashboard.pages import address_of, go_to, page_router, render, sign_in_path
from trimton_app.dashboard.sign_in import admit
from trimton_app.dashboard.visitors import TO_READ, Anyone, NotSignedIn
from trimton_app.failures.forms import FailureFilters
from trimton_app.fields import check_names
from trimton_app.repros.forms import CaseQuery, Number
from trimton_app.service import Service
from trimton_store import browsing
from trimton_store.repros import list_repros
from trimton_store.tables import Novelty, State, Triage

router = page_router()

PAGE = 30
ACTIVE_SHOWN = 5


class Search(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _blank_means_any(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in fields.items() if value != ""}

    @model_validator(mode="before")
    @classmethod
    def _only_known(cls, fields: dict[str, Any]) -> dict[str, Any]:
        check_names(list(fields), [field.alias or name for name, field in cls.model_fields.items()], "filter")
        return fields


class GroupSearch(Search, FailureFilters):
    status: Literal["open", "ignored", "resolved", "all"] = "open"
    token: str | None = None  # of the link that the server prints


class CaseSearch(Search, CaseQuery):
    state: State | Status | None = None
    novelty: Novelty | None = None
    group: Number | None = None
    before: Number | None = None


@router.get("/")
def failures(request: Request, search: Annotated[GroupSearch, Query()], service: Service, visitor: Anyone) -> Response:
    if search.token is not None:  # Both ways lead on, so that the token leaves the address bar.
        return admit(request, service, search.token, address_of(request)) or go_to(sign_in_path(request, refused=1))
    if not visitor.may_read:
        raise NotSignedIn
    with service.database.read() as session:
        offset = (search.page - 1) * PAGE
        filters = search.of_groups(None if search.status == "all" else Triage(search.status))
        rows = browsing.list_groups(session, filters, search.order, offset, PAGE + 1)
        active = [
            job for state in (State.RUNNING, State.QUEUED) for job in browsing.jobs_in(session, state, ACTIVE_SHOWN)
        ]
        return render(
            request,
            "failures.html",
            search=search,
            choices=browsing.filter_choices(session, of_groups=True),
            rows=rows[:PAGE],
            more=len(rows) > PAGE,
            active=active[:ACTIVE_SHOWN],
        )


@router.get("/cases", dependencies=TO_READ)
def cases(request: Request, search: Annotated[CaseSearch, Query()], service: Service) -> Response:
    column = "status" if isinstance(search.state, Status) else "state"
    filters = search.filters(group_id=search.group, novelty=search.novelty, **{column: search.state})
    with service.database.read() as session:
        page = list_repros(session, filters, PAGE, search.before)
        choices = browsing.filter_choices(session, of_groups=False)
        return render(request, "cases.html", search=search, choices=choices, page=page, states=[*State, *Status])
