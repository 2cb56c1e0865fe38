"""What the routes give."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy.orm import Session

from trimton.model.result import Status
from trimton.report.document import ResultDocument
from trimton_store.repros import output_names
from trimton_store.tables import Novelty, Repro, State
from trimton_store.tags import tags_of
from trimton_store.workers import is_served, waiting_for


class View(BaseModel):
    model_config = ConfigDict(from_attributes=True, frozen=True)


class Accepted(View):
    id: str
    state: State
    url: str


class Listed(View):
    id: str
    state: State
    name: str
    submitter: str
    created_at: datetime
    status: Status | None
    summary: str | None
    kind: str | None
    pass_name: str | None = Field(serialization_alias="pass")
    triton: str | None
    target: str | None
    library: str | None
    at_fault: str | None = Field(serialization_alias="owner")
    size_before: int | None
    size_after: int | None
    group_id: int | None = Field(serialization_alias="group")


class Listing(View):
    items: list[Listed]
    next: int | None = Field(description="Pass it as `before` for the next page. Null on the last page.")


class Progress(View):
    step: str | None = Field(description="Null unless the job is running.")
    message: str = Field(description="What the job is doing, or what it is waiting for.")
    trials: int
    seconds: float
    size: int | None = Field(description="Of the best result so far, in Python tokens.")
    has_worker: bool = Field(description="False while the job is queued and no worker that could take it is there.")


class Understood(View):
    """What was read from the upload and the fields beside it."""

    release: str | None = Field(serialization_alias="triton")
    targets: list[str]
    assumptions: list[str]


class Detail(View):
    id: str
    state: State
    progress: Progress
    result: ResultDocument | None = Field(description="result.json: the best so far, and final once the state is done.")
    error: str | None = Field(description="Why the job failed.")
    name: str
    environment: Understood
    files: list[str] = Field(description="The output files.")
    queue: str
    group: int | None
    novelty: Novelty | None
    tags: dict[str, str]
    github_issue: str | None
    created_at: datetime
    finished_at: datetime | None


def progress_of(session: Session, repro: Repro) -> Progress:
    if repro.state == State.QUEUED:
        message = waiting_for(session, repro.queue)
    elif repro.state == State.RUNNING:
        message = repro.message if repro.step else "Starting."
    else:
        message = repro.error or f"{repro.state.capitalize()}."
    has_worker = repro.state != State.QUEUED or is_served(session, repro.queue)
    return Progress(
        step=repro.step,
        message=message,
        has_worker=has_worker,
        trials=repro.trials,
        seconds=repro.seconds,
        size=repro.size_after,
    )


def detail_of(session: Session, repro: Repro) -> Detail:
    return Detail(
        id=repro.id,
        state=State(repro.state),
        progress=progress_of(session, repro),
        result=repro.result,
        error=repro.error,
        name=repro.name,
        environment=Understood.model_validate(repro.environment),
        files=output_names(session, repro),
        queue=repro.queue,
        group=repro.group_id,
        novelty=Novelty(repro.novelty) if repro.novelty else None,
        tags=tags_of(repro),
        github_issue=repro.github_issue,
        created_at=repro.created_at,
        finished_at=repro.finished_at,
    )
