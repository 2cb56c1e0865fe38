"""The schema. Every change to it needs a revision in `trimton_migrations`."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

from sqlalchemy import ForeignKey, Index, false
from sqlalchemy.orm import Mapped, mapped_column, relationship

from trimton.report.document import ResultDocument
from trimton_store.columns import Row

Serial = Annotated[int, mapped_column(primary_key=True)]
Flag = Annotated[bool, mapped_column(default=False, server_default=false())]
ReproKey = Annotated[str, mapped_column(ForeignKey("repros.id", ondelete="CASCADE"), primary_key=True)]
ReproReference = Annotated[str, mapped_column(ForeignKey("repros.id", ondelete="CASCADE"), index=True)]


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)
VERSIONS = ("torch", "python", "cuda", "rocm", "driver")
FILTERED = (
    *("state", "status", "kind", "pass_name", "triton", "target", "group_id", "library", "at_fault"),
    *("submitter", "first_broken", "novelty", *VERSIONS),
)


class Novelty(StrEnum):
    """What a case's failure was to the service when the case reproduced it."""

    NEW = "new"
    KNOWN = "known"
    REGRESSED = "regressed"


class Triage(StrEnum):
    OPEN = "open"
    IGNORED = "ignored"
    RESOLVED = "resolved"


class Repro(Row):
    """An uploaded case, the job that works on it, and its best result so far."""

    __tablename__ = "repros"
    # Each filter's index ends in the order of the list, so that a page costs the same in a table of any size.
    __table_args__ = (
        *(Index(None, column, "number") for column in FILTERED),
        Index(None, "state", "queue", "number"),
        Index(None, "state", "submitter"),
        Index(None, "submitter", "started_at"),
        Index(None, "group_id", "created_at"),
    )

    number: Mapped[Serial]
    id: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]  # of the uploaded file
    submitter: Mapped[str]  # to show; a name can be used again
    owner_id: Mapped[int | None] = mapped_column(ForeignKey("tokens.id"))  # None for the bot's cases and for retests
    fingerprint: Mapped[str] = mapped_column(index=True)  # equal for identical submissions
    request_key: Mapped[str | None]  # equal for one request that was sent twice
    github_issue: Mapped[str | None]
    budget: Mapped[float]
    bisect: Mapped[bool]
    mlir: Mapped[bool]
    retest_of: Mapped[str | None] = mapped_column(index=True)  # the case that it tries on a new release
    stop_at_known: Mapped[Flag]
    is_rerun: Mapped[Flag]  # so it takes no earlier case's result
    bisects_later: Mapped[Flag]  # its job is under way again, only to bisect
    created_at: Mapped[datetime] = mapped_column(index=True)

    # Of the machine on which the reporter saw the failure.
    torch: Mapped[str | None]
    python: Mapped[str | None]
    cuda: Mapped[str | None]
    rocm: Mapped[str | None]
    driver: Mapped[str | None]

    state: Mapped[str]
    queue: Mapped[str]
    attempt: Mapped[int] = mapped_column(default=0)  # rises with each claim; only the newest may write
    losses: Mapped[int] = mapped_column(default=0)  # leases that ran out
    waits_for: Mapped[str | None]  # the case that is reducing the same launch
    worker: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    error: Mapped[str | None]

    step: Mapped[str | None]
    message: Mapped[str] = mapped_column(default="")
    trials: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0)

    result: Mapped[ResultDocument | None] = mapped_column(deferred=True)  # `status` and those below are read from it
    # minimized.py as report.md shows it. Only the engine saw all that tells which of its strings are secrets.
    quoted_script: Mapped[str | None] = mapped_column(deferred=True)
    status: Mapped[str | None]
    summary: Mapped[str | None]
    kind: Mapped[str | None]
    pass_name: Mapped[str | None]
    triton: Mapped[str | None]
    target: Mapped[str | None]
    library: Mapped[str | None]  # that the kernel came from
    at_fault: Mapped[str | None]  # the result's `owner`
    size_before: Mapped[int | None]
    size_after: Mapped[int | None]
    first_broken: Mapped[str | None]
    first_fixed: Mapped[str | None]
    passes_on: Mapped[str | None]  # the control's release, where that is another on the same target
    search_text: Mapped[str] = mapped_column(deferred=True)  # in lower case
    group_id: Mapped[int | None] = mapped_column(ForeignKey("failure_groups.id"))
    group_key: Mapped[str | None]  # of its failure. While that stays the same, only a merge or a split moves the case
    novelty: Mapped[str | None]
    completeness: Mapped[int] = mapped_column(default=0, server_default="0")  # 0 where nothing was reduced
    launch_key: Mapped[str | None] = mapped_column(index=True)  # equal for one launch, toolchain and target
    script_key: Mapped[str | None]  # equal for the same files
    reused_from: Mapped[str | None]  # the case whose result it took

    group: Mapped["Group | None"] = relationship()
    upload: Mapped["Upload"] = relationship(passive_deletes="all")
    environment: Mapped["Environment"] = relationship(passive_deletes="all")
    tags: Mapped[list["Tag"]] = relationship(passive_deletes="all", order_by="Tag.name")
    cells: Mapped[list["Cell"]] = relationship(viewonly=True, order_by="Cell.id")
    samples: Mapped[list["Sample"]] = relationship(viewonly=True, order_by="Sample.id")
    log: Mapped[list["LogLine"]] = relationship(viewonly=True, order_by="LogLine.id")


class Upload(Row):
    __tablename__ = "uploads"

    repro_id: Mapped[ReproKey]
    content: Mapped[bytes]


class Environment(Row):
    """What came with the upload, as it was typed, and what was understood from it all."""

    __tablename__ = "environments"

    repro_id: Mapped[ReproKey]
    text: Mapped[str]
    triton: Mapped[str | None]
    gpu: Mapped[str | None]
    requirements: Mapped[list[str]]
    pick: Mapped[int]
    tags: Mapped[dict[str, Any] | None]  # those that were sent as tags, masked
    release: Mapped[str | None]
    targets: Mapped[list[str]]
    assumptions: Mapped[list[str]]


class Tag(Row):
    """Such as a commit, a branch or the address of a CI run. A bare label has an empty value."""

    __tablename__ = "tags"
    __table_args__ = (
        Index(None, "name", "value", "repro_number"),
        Index(None, "name", "repro_number"),
        Index(None, "group_id", "name", "value"),
    )

    repro_number: Mapped[int] = mapped_column(ForeignKey("repros.number", ondelete="CASCADE"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]
    group_id: Mapped[int | None]  # its case's, so that finding a failure by a tag reads no case


class Artifact(Row):
    """An output file: minimized.py, reproducer.mlir, report.md, ..."""

    __tablename__ = "artifacts"

    repro_id: Mapped[ReproKey]
    name: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[str]


class Cell(Row):
    __tablename__ = "bisection_cells"

    id: Mapped[Serial]
    repro_id: Mapped[ReproReference]
    axis: Mapped[str]  # releases, targets or passes
    value: Mapped[str]
    outcome: Mapped[str]
    original: Mapped[str | None]  # the unreduced script's outcome, where it was run too
    message: Mapped[str]


class Sample(Row):
    """The size of the best result, each time that it changed."""

    __tablename__ = "size_samples"

    id: Mapped[Serial]
    repro_id: Mapped[ReproReference]
    seconds: Mapped[float]
    size: Mapped[int]


class LogLine(Row):
    __tablename__ = "log_lines"

    id: Mapped[Serial]
    repro_id: Mapped[ReproReference]
    at: Mapped[datetime]
    text: Mapped[str]


class Group(Row):
    """A failure: the cases that show it, and what people have decided about it."""

    __tablename__ = "failure_groups"
    __table_args__ = (
        Index(None, "signature"),
        Index(None, "last_seen", "id"),
        {"sqlite_autoincrement": True},  # The id is an address, so it is never given out again.
    )

    id: Mapped[Serial]
    signature: Mapped[str]
    signature_version: Mapped[int]
    kind: Mapped[str]
    stage: Mapped[str | None]
    pass_name: Mapped[str | None]
    count: Mapped[int]  # of its cases, with those that have expired
    expired: Mapped[int] = mapped_column(default=0, server_default="0")
    first_seen: Mapped[datetime]
    last_seen: Mapped[datetime]
    # These follow the smallest reproducer.
    smallest_id: Mapped[str]
    smallest_size: Mapped[int | None]
    message: Mapped[str]
    essence: Mapped[str | None]
    function: Mapped[str | None]
    origin: Mapped[str | None]  # the kernel, where it is part of what tells this failure from others
    # These follow what all its cases did on each release.
    fails_on: Mapped[str | None]  # releases, with a space on either side of each
    outcomes: Mapped[dict[str, Any] | None]  # by release, ascending
    first_broken: Mapped[str | None]
    fixed_in: Mapped[str | None]
    announced_fix: Mapped[str | None]  # `fixed_in`, when the webhook was last brought up to date
    tested_through: Mapped[str | None]  # the newest release that it was run on ...
    tested_outcome: Mapped[str | None]  # ... and what happened there
    newest_when_found: Mapped[str | None]  # the newest release that there was then

    status: Mapped[str] = mapped_column(default=Triage.OPEN, server_default=Triage.OPEN)
    resolved_at: Mapped[datetime | None]  # the last time
    regressed_by: Mapped[str | None]  # the case that opened it again, until its status is next set
    assignee: Mapped[str | None]
    upstream_issue: Mapped[str | None]
    # A merged group has no cases. It stays so that its address leads on.
    merged_into: Mapped[int | None] = mapped_column(ForeignKey("failure_groups.id", ondelete="CASCADE"), index=True)

    @property
    def kept(self) -> int:
        return self.count - self.expired


class ExpiredCase(Row):
    """What a failure remembers of a case that retention has erased. It holds nothing of the upload or the result."""

    __tablename__ = "expired_cases"
    __table_args__ = (Index(None, "group_id", "created_at"),)

    number: Mapped[Serial]
    group_id: Mapped[int] = mapped_column(ForeignKey("failure_groups.id", ondelete="CASCADE"))
    created_at: Mapped[datetime]
    submitter: Mapped[str]
    triton: Mapped[str | None]
    target: Mapped[str | None]
    torch: Mapped[str | None]
    python: Mapped[str | None]
    cuda: Mapped[str | None]
    rocm: Mapped[str | None]
    driver: Mapped[str | None]
    first_broken: Mapped[str | None]
    thread: Mapped[str | None]  # the issue whose comment counts it
    seen_at: Mapped[dict[str, Any]]  # its commit, branch and run
    outcomes: Mapped[str]  # by release. JSON as text, since Postgres cannot tell equal JSON values

    @property
    def tags(self) -> list[Tag]:
        return [Tag(name=name, value=value) for name, value in self.seen_at.items()]


Occurrence = Repro | ExpiredCase
OCCURRENCES = (Repro, ExpiredCase)


class GroupKey(Row):
    """Leads a new case to its group. A group has several after a merge, and may have none after a split."""

    __tablename__ = "failure_keys"

    key: Mapped[str] = mapped_column(primary_key=True)
    group_id: Mapped[int] = mapped_column(ForeignKey("failure_groups.id", ondelete="CASCADE"), index=True)


class AuditEvent(Row):
    """Who changed what. It outlasts its case and its failure, so it holds nothing of an upload."""

    __tablename__ = "audit_events"

    id: Mapped[Serial]
    at: Mapped[datetime]
    actor: Mapped[str]
    token_id: Mapped[int | None] = mapped_column(ForeignKey("tokens.id"))
    action: Mapped[str]
    group_id: Mapped[int | None] = mapped_column(index=True)
    repro_id: Mapped[str | None] = mapped_column(index=True)
    before: Mapped[str | None]
    after: Mapped[str | None]
    text: Mapped[str | None]  # a note, or a reason


class Retest(Row):
    """What a case's reproducer did on a release that came out after it."""

    __tablename__ = "retests"

    repro_id: Mapped[ReproKey]
    release: Mapped[str] = mapped_column(primary_key=True)
    outcome: Mapped[str]
    message: Mapped[str]
    at: Mapped[datetime]


class Scope(StrEnum):
    READ = "read"
    SUBMIT = "submit"  # and read, cancel, erase and post its own cases
    TRIAGE = "triage"  # change any failure, and bisect any case
    ADMIN = "admin"  # all of these, and cancel, erase and post any case


class Token(Row):
    """Its row is never deleted, so its id is never another's."""

    __tablename__ = "tokens"

    id: Mapped[Serial]
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(unique=True)
    scopes: Mapped[list[str]]
    printed_by: Mapped[str | None]  # the host and port of the server that made it when it started
    created_at: Mapped[datetime]
    expires_at: Mapped[datetime | None]
    revoked_at: Mapped[datetime | None]

    def may(self, scope: Scope) -> bool:
        return scope in self.scopes or Scope.ADMIN in self.scopes

    def may_read(self, repro: Repro) -> bool:
        return self.may(Scope.READ) or repro.owner_id == self.id

    def may_bisect(self, repro: Repro) -> bool:
        return self.may(Scope.TRIAGE) or self.may_change(repro)

    def may_change(self, repro: Repro) -> bool:
        return self.may(Scope.ADMIN) or (self.may(Scope.SUBMIT) and repro.owner_id == self.id)


class SignIn(Row):
    """A browser's session. It lasts no longer than its token."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id", ondelete="CASCADE"))
    expires_at: Mapped[datetime]


class Worker(Row):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    queues: Mapped[list[str]]
    gpus: Mapped[list[str]]  # the cards' names
    slots: Mapped[int]  # jobs at once
    confined: Mapped[bool]
    posts: Mapped[bool | None]  # it has credentials for GitHub
    refusal: Mapped[str | None]  # why it takes no jobs
    alive_until: Mapped[datetime]
