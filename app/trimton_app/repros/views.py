"""What the routes give."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from sqlalchemy.orm import Session

from trimton.model.result import Status
from trimton.report.document import ResultDocument
from trimton_store.repros import Page, output_names
from trimton_store.tables import Novelty, Repro, State
from trimton_store.tags import tags_by_name
from trimton_store.workers import is_served, waiting_for

Tags = Annotated[dict[str, str], BeforeValidator(lambda tags: tags if isinstance(tags, dict) else tags_by_name(tags))]


class View(BaseModel):
    model_config = ConfigDict(from_attributes=True, frozen=True)


class Accepted(View):
    id: str
    state: State
    url: str


class Versions(View):
    """Of the machine on which the reporter saw the failure."""

    torch: str | None
    python: str | None
    cuda: str | None
    rocm: str | None
    driver: str | None


class Listed(Versions):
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
    first_broken: str | None
    group_id: int | None = Field(serialization_alias="group")
    novelty: Novelty | None
    tags: Tags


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


class Understood(Versions):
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
    group: int | None = Field(description="The number of its failure.")
    novelty: Novelty | None = Field(description="What the failure was to the service. Null until it has reproduced.")
    reused_from: str | None = Field(description="The case that had reduced the same launch, and whose result this is.")
    tags: dict[str, str]
    submitter: str
    github_issue: str | None
    created_at: datetime
    finished_at: datetime | None


class LogLine(View):
    at: datetime
    text: str


class Log(View):
    items: list[LogLine]


def progress_of(session: Session, repro: Repro) -> Progress:
    if repro.waits_for:
        message = f"Waiting for the result of case {repro.waits_for}, which has the same failing launch."
    elif repro.state == State.QUEUED:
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
    given, versions = repro.environment, Versions.model_validate(repro).model_dump()
    return Detail(
        id=repro.id,
        state=State(repro.state),
        progress=progress_of(session, repro),
        result=repro.result,
        error=repro.error,
        name=repro.name,
        environment=Understood(release=given.release, targets=given.targets, assumptions=given.assumptions, **versions),
        files=output_names(session, repro),
        queue=repro.queue,
        group=repro.group_id,
        novelty=Novelty(repro.novelty) if repro.novelty else None,
        reused_from=repro.reused_from,
        tags=tags_by_name(repro.tags),
        submitter=repro.submitter,
        github_issue=repro.github_issue,
        created_at=repro.created_at,
        finished_at=repro.finished_at,
    )


def listing_of(page: Page) -> Listing:
    return Listing(items=[Listed.model_validate(repro) for repro in page.repros], next=page.next)
