"""Which results show one failure."""

import hashlib
import json
import re

from sqlalchemy import select
from sqlalchemy.orm import Session

from trimton.model.failure import RUN_STAGE, Failure, Kind
from trimton.report.document import RecordedFailure, ResultDocument
from trimton.report.owner import Owner
from trimton_store.tables import Group

# Any number of bugs end in these words, so only the pass tells them apart.
_SAYS_LITTLE = re.compile(r"^SIG[A-Z]+$|PassManager::run failed")


def group_key(result: ResultDocument, upload: str) -> str | None:
    """A line's number is no part of it, since every commit may move the kernel."""
    if not (failure := result.failure):
        return None
    parts = [failure.signature_version, failure.signature, kernel := origin_of(result)]
    # Any number of lone scripts are a `kernel` in a `repro.py`, so there the failing line counts too.
    if kernel and (origin := result.origin) and origin.failing and origin.failing.file == upload:
        parts.append("".join(origin.failing.code.partition("#")[0].split()))
    if failure.stage == RUN_STAGE and not failure.kernel:  # Any failed check may have this signature.
        parts.append(upload)
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def origin_of(result: ResultDocument) -> str | None:
    """The kernel, where the fault is its own. At run time it may be, which is known only late."""
    origin, failure = result.origin, result.failure
    if not (origin and failure) or origin.generated or not (result.owner is Owner.KERNEL or failure.stage == RUN_STAGE):
        return None
    return f"{origin.source.file}::{origin.kernel}" if origin.source else origin.kernel


def group_across_log(session: Session, failure: RecordedFailure) -> Group | None:
    """A log names no stage, and spells a pass as C++ does, so it has another signature. None where it fits several."""
    alike = select(Group).filter_by(
        kind=failure.kind, essence=failure.essence, signature_version=failure.signature_version, merged_into=None
    )
    alike = alike.where(Group.stage.is_(None)) if failure.stage else alike
    fitting = [group for group in session.scalars(alike) if _fits(failure, group)]
    fitting = [group for group in fitting if group.stage] or fitting
    return fitting[0] if len(fitting) == 1 else None


def _fits(failure: RecordedFailure, group: Group) -> bool:
    if _SAYS_LITTLE.search(failure.essence) and not (failure.pass_name and group.pass_name):
        return False
    if failure.kind is Kind.HOST_ERROR and failure.function != group.function:
        return False
    ours, theirs = (
        Failure(failure.kind, None, _plain(each.pass_name), "", failure.essence, each.function)
        for each in (failure, group)
    )
    return ours.resembles(theirs)


def _plain(pass_name: str | None) -> str | None:
    return pass_name and pass_name.lower().removesuffix("pass")
