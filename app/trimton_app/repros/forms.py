"""What the routes take."""

import re
from typing import Annotated, Any

from fastapi import UploadFile
from pydantic import BaseModel, Field

from trimton.intake.gpus import named_targets
from trimton.intake.releases import named_release
from trimton.model.case import Hints
from trimton.model.errors import BadInput
from trimton.model.failure import Kind
from trimton.model.options import Options
from trimton.model.result import Status
from trimton.model.toolchain import build_order, is_release
from trimton.report.owner import Owner
from trimton_app.dates import read_moment
from trimton_store.filters import Filters
from trimton_store.submissions import MAX_BUDGET_SECONDS, Submission
from trimton_store.tables import VERSIONS, Novelty, State
from trimton_store.tags import check_tags, read_tags, versions_among

Word = Annotated[str, Field(max_length=200)]
Number = Annotated[int, Field(ge=1, lt=2**53)]


class SubmissionForm(BaseModel):
    script: UploadFile = Field(description="The failing script, or an archive, issue text, log or MLIR module.")
    environment: str = Field("", description="Any text that names the release and the GPU, such as collect_env's.")
    triton: Word = Field("", description="A release, such as 3.6.0. It wins over `environment`.")
    gpu: Word = Field("", description="A target, such as sm_90, or a card's name. It wins over `environment`.")
    requirements: list[Annotated[str, Field(max_length=10_000)]] = Field(
        [], max_length=100, description="Packages that the script imports, one a line or one a field."
    )
    github_issue: Word = Field("", description="The URL of the issue that the report is posted to.")
    budget: float = Field(Options.budget, gt=0, le=MAX_BUDGET_SECONDS, description="In seconds.")
    bisect: bool = Field(True, description="Find the releases, targets, passes and parameters that matter.")
    mlir: bool = Field(True, description="Reduce the MLIR reproducer too.")
    pick: Number = Field(1, description="Which of several distinct failures to minimize.")
    tags: list[Annotated[str, Field(max_length=30_000)]] = Field(
        [], max_length=100, description="NAME=VALUE or a bare NAME, one a line or one a field, such as commit=1a2b3c4."
    )
    stop_at_known: bool = Field(False, description="Where the failure is known, count it and reduce nothing.")
    rerun: bool = Field(False, description="Reduce anew, even if an identical upload or launch has a result.")

    def submission(self) -> Submission:
        hints = Hints(
            triton=self.triton.strip() or None,
            gpu=self.gpu.strip() or None,
            environment=self.environment,
            requirements=tuple(filter(str.strip, self.requirements)),
            pick=self.pick,
        )
        name, content, issue = self.script.filename or "", self.script.file.read(), self.github_issue.strip() or None
        options = (self.budget, self.bisect, self.mlir, read_tags(self.tags), self.stop_at_known)
        return Submission(name, content, hints, issue, *options)


class CaseQuery(BaseModel):
    """The filters that lists of cases and of failures share."""

    q: Word = Field("", description="Words that must all occur in what a list shows, a tag or the minimized kernel.")
    kind: Kind | None = None
    pass_name: Word = Field("", alias="pass", description="The failing pass, as `triton-opt` spells it.")
    triton: Word = ""
    target: Word = Field("", description="A target, or a card's name.")
    library: Word = Field("", description="The package that the failing kernel came from.")
    owner: Owner | None = Field(None, description="Whose failure it most likely is.")
    first_broken: Word = Field("", description="The first release that fails.")
    submitter: Word = ""
    since: Word = Field("", description="A day or a time in ISO 8601. It is in UTC unless it names a zone.")
    until: Word = Field("", description="Likewise. A day is included whole.")
    tag: list[Annotated[str, Field(max_length=600)]] = Field(
        [], max_length=10, description="NAME=VALUE, or a NAME with any value. A commit may be cut to 7 digits."
    )
    torch: Word = Field("", description="A version, or its start, such as 2.8.")
    python: Word = ""
    cuda: Word = ""
    rocm: Word = ""
    driver: Word = ""

    def filters(self, **more: Any) -> Filters:
        since = read_moment(self.since, "since") if self.since else None
        until = read_moment(self.until, "until", ends_day=True) if self.until else None
        if since and until and since >= until:
            raise BadInput("since must come before until.")
        check_tags(tags := read_tags(self.tag))
        tagged = versions_among({name: value.replace(" ", "+") for name, value in tags.items()})
        versions: dict[str, Any] = {name: _version(name, getattr(self, name)) for name in VERSIONS} | tagged
        return Filters(
            kind=self.kind,
            pass_name=self.pass_name,
            triton=_release(self.triton),
            target=self.target and named_targets(self.target)[0].name,
            text=self.q,
            library=self.library,
            at_fault=self.owner,
            first_broken=_release(self.first_broken),
            submitter=self.submitter,
            since=since,
            until=until,
            tags={name: value for name, value in tags.items() if name not in tagged},
            **versions,
            **more,
        )


class Paging(BaseModel):
    limit: int = Field(50, ge=1, le=200)
    before: Number | None = Field(None, description="The `next` of the page before.")


class OccurrenceQuery(Paging, CaseQuery):
    state: State | None = None
    status: Status | None = None
    novelty: Novelty | None = None

    def filters(self, **more: Any) -> Filters:
        return super().filters(state=self.state, status=self.status, novelty=self.novelty, **more)


class ListQuery(OccurrenceQuery):
    group: Number | None = Field(None, description="A failure's number.")


def _release(text: str) -> str | None:
    """A source build keeps its own name. A URL turns its + into a space."""
    label = re.sub(r"(?<=\d) (?=\w)", "+", text.strip())
    if not label or (build_order(label) != build_order("") and not is_release(label)):
        return label
    return named_release(text).release


def _version(name: str, text: str) -> str:
    version = text.strip().removeprefix("v").replace(" ", "+")
    if version and not re.fullmatch(r"\d[\w.+-]*", version):
        raise BadInput(f"{name} must be a version, or the start of one, such as 12.8.")
    return version
