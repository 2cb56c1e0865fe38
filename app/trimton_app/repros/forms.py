"""What the routes take."""

from contextlib import suppress
from typing import Annotated

from fastapi import UploadFile
from pydantic import BaseModel, Field

from trimton.intake.gpus import named_targets
from trimton.intake.releases import named_release
from trimton.model.case import Hints
from trimton.model.errors import BadInput
from trimton.model.options import Options
from trimton.model.result import Status
from trimton.report.owner import Owner
from trimton_store.repros import Filters
from trimton_store.submissions import MAX_BUDGET_SECONDS, Submission
from trimton_store.tables import State
from trimton_store.tags import read_tags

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


class ListQuery(BaseModel):
    state: State | None = None
    status: Status | None = None
    kind: Word = Field("", description="The failure's kind, such as assertion.")
    pass_name: Word = Field("", alias="pass", description="The failing pass, as `triton-opt` spells it.")
    triton: Word = ""
    target: Word = ""
    group: Number | None = Field(None, description="A failure group's number.")
    library: Word = Field("", description="The package that the failing kernel came from.")
    owner: Owner | None = Field(None, description="Whose failure it most likely is.")
    q: Word = Field("", description="Words that must all occur in what a list shows, or in the minimized kernel.")
    limit: int = Field(50, ge=1, le=200)
    before: Number | None = Field(None, description="The `next` of the page before.")

    def filters(self) -> Filters:
        triton, target = self.triton, self.target
        with suppress(BadInput):  # a source build keeps its own name
            triton = triton if "+" in triton else named_release(triton).release or ""
        with suppress(BadInput):
            target = target and named_targets(target)[0].name
        return Filters(
            self.state,
            self.status,
            self.kind,
            self.pass_name,
            triton,
            target,
            self.group,
            self.q,
            self.library,
            self.owner,
        )
