"""What the routes for failures take."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from trimton_app.repros.forms import CaseQuery, Number, Paging, Word
from trimton_store.audit import Action
from trimton_store.browsing import GroupFilters, Order, Standing
from trimton_store.tables import Triage
from trimton_store.triage import MAX_NAME, MAX_NOTE, MAX_URL

MAX_SPLIT = 1000


class FailureFilters(CaseQuery):
    state: Standing | None = Field(None, description="Whether a release has fixed it.")
    regressed: bool | None = Field(None, description="Whether it has come back since its status was last set.")
    assignee: Word = ""
    order: Order = Order.RECENT
    page: int = Field(1, ge=1, le=10**6)

    def of_groups(self, status: Triage | None) -> GroupFilters:
        return GroupFilters(self.filters(), self.state, status, self.regressed, self.assignee)


class FailureQuery(FailureFilters):
    status: Triage | None = None
    limit: int = Field(50, ge=1, le=200)


class AuditQuery(Paging):
    actor: Word = ""
    action: Action | None = None
    case: Word = Field("", description="A case's id, also of one that was erased.")
    failure: Number | None = None


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class FailureChange(Body):
    """What is left out stays as it is. Null takes an assignee or a link away."""

    status: Triage = Field(default_factory=lambda: Triage.OPEN)  # A factory, so that no client sends it unasked.
    assignee: Annotated[str, Field(max_length=MAX_NAME)] | None = None
    upstream_issue: Annotated[str, Field(max_length=MAX_URL)] | None = Field(
        None, description="Nothing is posted there."
    )


class NewNote(Body):
    text: str = Field(min_length=1, max_length=MAX_NOTE)


class Merge(Body):
    into: Number = Field(strict=True, description="The failure that remains.")


class Split(Body):
    cases: list[Word] = Field(min_length=1, max_length=MAX_SPLIT, description="The ids of the cases that leave.")
