"""Which results show one failure."""

import hashlib
import json
import re
from dataclasses import replace

from sqlalchemy import select
from sqlalchemy.orm import Session

from trimton.model.failure import RUN_STAGE, Failure, Kind
from trimton.report.document import RecordedFailure, ResultDocument
from trimton.report.owner import Owner
from trimton_store.tables import Artifact, Group, GroupKey, Repro

# Any number of bugs end in these words, so only the pass tells them apart.
_SAYS_LITTLE = re.compile(r"^SIG[A-Z]+$|PassManager::run failed")
_SOURCES = ("original.py", "launch.py")


def group_key(result: ResultDocument, upload: str) -> str | None:
    """A line's number is no part of it, since every commit may move the kernel."""
    if not (failure := result.failure):
        return None
    parts = [failure.signature_version, failure.signature, kernel := origin_of(result)]
    # Any number of lone scripts are a `kernel` in a `repro.py`, so there the failing line counts too.
    if kernel and (origin := result.origin) and origin.failing and origin.failing.file == upload:
        parts.append(_packed(origin.failing.code.partition("#")[0]))
    if failure.stage == RUN_STAGE and not failure.kernel:  # Any failed check may have this signature.
        parts.append(upload)
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]


def origin_of(result: ResultDocument) -> str | None:
    """The kernel, where the fault is its own. At run time it may be, which is known only late."""
    origin, failure = result.origin, result.failure
    if not (origin and failure) or origin.generated or not (result.owner is Owner.KERNEL or failure.stage == RUN_STAGE):
        return None
    return f"{origin.source.file}::{origin.kernel}" if origin.source else origin.kernel


def group_without_origin(session: Session, result: ResultDocument, upload: str) -> Group | None:
    """A result of 0.1.0 names no origin, so the kernel and its failing line are looked for in its files."""
    key = group_key(replace(result, origin=None), upload)
    if not ((origin := result.origin) and origin_of(result) and session.get(GroupKey, key)):
        return None
    earlier = select(Repro.group_id, Artifact.content).join(Artifact).order_by(Repro.number.desc())
    earlier = earlier.where(Repro.group_key == key, Repro.launch_key.is_(None), Artifact.name.in_(_SOURCES))
    earlier = earlier.where(Artifact.content.contains(f"def {origin.kernel}(", autoescape=True))
    line = _packed(origin.failing.code.partition("#")[0]) if origin.failing else ""
    if not line and origin.source and origin.source.file == upload:
        earlier = earlier.where(Repro.name == upload)
    numbers = [number for number, source in session.execute(earlier) if line in _packed(source)]
    return session.get(Group, numbers[0]) if numbers else None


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


def _packed(code: str) -> str:
    return "".join(code.split())


def _plain(pass_name: str | None) -> str | None:
    return pass_name and pass_name.lower().removesuffix("pass")
