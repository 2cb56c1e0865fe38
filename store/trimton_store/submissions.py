"""The one way in for a case, whether from the API, the dashboard or GitHub."""

import hashlib
import json
import re
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import PureWindowsPath

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from trimton.intake import read_upload
from trimton.model.case import Case, Hints
from trimton.model.errors import BadInput
from trimton.model.options import Options
from trimton.toolchains.releases import check_release
from trimton_store.database import Database, now, take_turn
from trimton_store.derived import derive
from trimton_store.queues import CPU, Broker
from trimton_store.settings import Settings
from trimton_store.tables import UNFINISHED, Environment, Repro, State, Token, Triage, Upload
from trimton_store.tags import check_tags, describe, without_repository

MAX_UPLOAD_BYTES = 10 << 20
TOO_LARGE = f"The upload is larger than the limit of {MAX_UPLOAD_BYTES >> 20} MB."
MAX_BUDGET_SECONDS = 3600
MAX_NAME_BYTES = 255
ISSUE_URL = re.compile(r"https?://[\w.:-]+/[\w.-]+/[\w.-]+/(issues|pull)/\d{1,18}/?([?#][!-~]*)?", re.ASCII)

# A token owns what it hands in. The bot and the retests have only a name, and their cases no owner.
Submitter = Token | str


class TooLarge(BadInput):
    pass


class QueueFull(BadInput):
    pass


@dataclass(frozen=True)
class Submission:
    name: str
    content: bytes = field(repr=False)
    hints: Hints = field(default_factory=Hints)
    github_issue: str | None = None
    budget: float = Options.budget
    bisect: bool = True
    mlir: bool = True
    tags: Mapping[str, str] = field(default_factory=dict)
    stop_at_known: bool = False

    @classmethod
    def of(cls, repro: Repro) -> "Submission":
        given = repro.environment
        hints = Hints(given.triton, given.gpu, given.text, tuple(given.requirements), given.pick)
        options = (repro.budget, repro.bisect, repro.mlir, given.tags or {}, repro.stop_at_known)
        return cls(repro.name, repro.upload.content, hints, repro.github_issue, *options)

    def unposted(self) -> "Submission":
        """Without what would send its report to GitHub."""
        return replace(self, github_issue=None, tags=without_repository(self.hints.environment, self.tags))

    @property
    def file_name(self) -> str:
        """Some clients send a whole path, with either kind of slash. `::` chooses the file to run in an archive."""
        path, mark, entry = self.name.partition("::")
        return PureWindowsPath(path).name + mark + entry

    @property
    def fingerprint(self) -> str:
        fields = asdict(self) | {"name": self.file_name, "budget": float(self.budget)}
        fields["content"] = hashlib.sha256(self.content).hexdigest()
        fields = {name: value for name, value in fields.items() if value or name not in ("tags", "stop_at_known")}
        return hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Store:
    """One process's way to the database and the broker, and so the place where cases are handed in."""

    settings: Settings
    database: Database
    broker: Broker

    @classmethod
    def open(cls, settings: Settings) -> "Store":
        return cls(settings, Database(settings), Broker(settings))

    def submit(
        self,
        submission: Submission,
        submitter: Submitter,
        case: Case | None = None,
        *,
        rerun: bool = False,
        key: str | None = None,
    ) -> Repro:
        """`case` is for a caller that has understood it already. Raises BadInput, with a message for the submitter.

        A request that comes again with the same `key` gets the case that it made, even as a `rerun`.
        """
        case = case or understand(submission)
        with self.database.write() as session:
            repro = self.enqueue(session, submission, case, submitter, rerun=rerun, key=key)
        if repro.state == State.QUEUED:
            self.broker.wake(repro.queue)
        return repro

    def enqueue(
        self,
        session: Session,
        submission: Submission,
        case: Case,
        submitter: Submitter,
        *,
        rerun: bool = False,
        key: str | None = None,
    ) -> Repro:
        """The middle of `submit`, for a caller with more to write in the same transaction."""
        take_turn(session, "submit")
        name, owner_id = (submitter, None) if isinstance(submitter, str) else (submitter.name, submitter.id)
        if earlier := _answered(session, submission, owner_id, rerun, key):
            return earlier
        self._check_room(session, name, owner_id)
        repro = _new_repro(submission, case, name)
        repro.owner_id, repro.created_at, repro.request_key = owner_id, now(session), key
        repro.is_rerun = rerun
        describe(repro, case.environment.machine, submission.hints.environment, submission.tags)
        derive(repro, "")
        session.add(repro)
        session.flush()
        return repro

    def _check_room(self, session: Session, submitter: str, owner_id: int | None) -> None:
        theirs = (Repro.submitter == submitter, Repro.owner_id == owner_id)
        # A job that is parked, for a GPU or for another case's result, has had its turn.
        queued = select(func.count()).where(Repro.state == State.QUEUED, *theirs)
        queued = queued.where(Repro.queue == CPU, Repro.waits_for.is_(None))
        if session.execute(queued).scalar_one() >= (limit := self.settings.max_queued):
            raise QueueFull(f"You have reached the limit of {limit} queued jobs. Wait for one to start, or cancel one.")


def understand(submission: Submission) -> Case:
    """Checks all that can be checked without running anything."""
    check_fields(submission)
    return check_case(read_upload(submission.file_name, submission.content, submission.hints))


def check_fields(submission: Submission) -> None:
    if len(submission.content) > MAX_UPLOAD_BYTES:
        raise TooLarge(TOO_LARGE)
    if not 0 < submission.budget <= MAX_BUDGET_SECONDS:
        raise BadInput(f"The budget must be above 0 and at most {MAX_BUDGET_SECONDS} seconds.")
    name = submission.file_name
    if not name.strip(". ") or not name.isprintable() or len(name.encode()) > MAX_NAME_BYTES:
        raise BadInput(f"The file needs a printable name of at most {MAX_NAME_BYTES} bytes, such as repro.py.")
    check_tags(submission.tags)
    if submission.github_issue:
        check_issue_url(submission.github_issue)


def check_case(case: Case) -> Case:
    """It may have to ask the package index."""
    if case.environment.triton and not case.environment.build:  # its release may be still to come
        check_release(case.environment.triton)
    return case


def check_issue_url(url: str) -> None:
    if not ISSUE_URL.fullmatch(url):
        raise BadInput("github_issue must be an issue's URL, such as https://github.com/OWNER/NAME/issues/1.")


def _answered(
    session: Session, submission: Submission, owner_id: int | None, rerun: bool, key: str | None
) -> Repro | None:
    """A job that failed or was cancelled has no answer to give, and another token's could be erased at any time."""
    same = select(Repro).filter_by(fingerprint=submission.fingerprint, owner_id=owner_id).order_by(Repro.number.desc())
    if key and (made := session.scalar(same.filter_by(request_key=key).limit(1))):
        return made
    if rerun:
        return None
    answers = (repro for repro in session.scalars(same).all() if repro.state in (*UNFINISHED, State.DONE))
    return next((repro for repro in answers if not _predates_resolution(repro)), None)


def _predates_resolution(repro: Repro) -> bool:
    """The same upload after that says that the failure is back."""
    group = repro.group
    return bool(
        group and (group.status == Triage.RESOLVED or (group.resolved_at or repro.created_at) > repro.created_at)
    )


def _new_repro(submission: Submission, case: Case, submitter: str) -> Repro:
    environment = _environment(submission.hints, case)
    return Repro(
        id=secrets.token_hex(8),
        name=submission.file_name,
        submitter=submitter,
        fingerprint=submission.fingerprint,
        github_issue=submission.github_issue,
        budget=submission.budget,
        bisect=submission.bisect,
        mlir=submission.mlir,
        stop_at_known=submission.stop_at_known,
        state=State.QUEUED,
        queue=CPU,
        triton=environment.release,
        target=next(iter(environment.targets), None),
        upload=Upload(content=submission.content),
        environment=environment,
    )


def _environment(hints: Hints, case: Case) -> Environment:
    return Environment(
        text=hints.environment,
        triton=hints.triton,
        gpu=hints.gpu,
        requirements=list(hints.requirements),
        pick=hints.pick,
        release=case.environment.triton,
        targets=[target.name for target in case.environment.targets],
        assumptions=list(case.environment.assumptions),
    )
