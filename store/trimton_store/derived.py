"""The columns that repeat what a case's result says, so that lists need not read it."""

from collections.abc import Iterator

from sqlalchemy import exists, select
from sqlalchemy.orm import Session, selectinload, undefer

from trimton.model.failure import RUN_STAGE
from trimton.report.document import ResultDocument
from trimton_store.groups import refresh_group
from trimton_store.likeness import group_key
from trimton_store.tables import VERSIONS, Artifact, Group, GroupKey, Novelty, Repro
from trimton_store.tags import describe_stored

SCRIPT = "minimized.py"
MAX_SEARCH_CHARACTERS = 4000
MAX_SEARCHED_TAGS = 1000  # characters
MAX_INDEXED = 500  # Postgres caps the size of an index entry
BATCH = 500
BISECTED = 4  # of a case's completeness


def derive(repro: Repro, script: str) -> None:
    if repro.result:
        _copy_columns(repro, repro.result)
    repro.search_text = "\n".join(filter(None, (*_words(repro), script)))[:MAX_SEARCH_CHARACTERS].lower()


def script_of(session: Session, repro: Repro) -> str:
    return session.scalar(select(Artifact.content).filter_by(repro_id=repro.id, name=SCRIPT)) or ""


def _words(repro: Repro) -> Iterator[str | None]:
    """All that a row of a list shows. What may be long comes last."""
    yield from (repro.id, repro.name, repro.submitter, repro.triton, repro.target, repro.library)
    yield from (f"{name} {version}" for name in VERSIONS if (version := getattr(repro, name)))
    yield " ".join(f"{tag.name}={tag.value}" for tag in repro.tags)[:MAX_SEARCHED_TAGS]
    if repro.result and (failure := repro.result.failure):
        yield from (failure.kind, failure.kind.replace("_", " "), failure.stage, failure.pass_name, failure.signature)
        yield from (repro.error, failure.message)
    else:
        yield from (repro.error, repro.summary)


def _copy_columns(repro: Repro, document: ResultDocument) -> None:
    failure, found = document.failure, document.bisection
    repro.status, repro.summary = document.status, document.summary
    repro.kind, repro.pass_name = (failure.kind, failure.pass_name) if failure else (None, None)
    repro.triton, repro.target = document.environment.triton, document.environment.target
    repro.size_before, repro.size_after = document.size.before, document.size.after
    # An older release that fails in another way may hide this failure, so only one that passes shows its start.
    repro.first_broken = found.first_broken if found.last_passing else None
    repro.first_fixed, repro.passes_on = found.first_fixed, _control_release(document)
    library = document.origin.library if document.origin else None
    repro.at_fault, repro.library = document.owner, library and library[:MAX_INDEXED]
    repro.completeness = _completeness(repro, document)


def _completeness(repro: Repro, document: ResultDocument) -> int:
    """A bisection counts for more than all else together."""
    if not document.confirmation.same and document.size.after in (None, document.size.before):
        return 0
    found = document.bisection
    is_bisected = bool(found.releases or found.targets or found.parameters)
    return 1 + BISECTED * is_bisected + 2 * document.stats.finished + repro.mlir


def derive_anew(session: Session) -> None:
    """After a migration, so that what an earlier release stored is listed as a new result would be."""
    with_script = select(Repro, Artifact.content).outerjoin(
        Artifact, (Artifact.repro_id == Repro.id) & (Artifact.name == SCRIPT)
    )
    batch, last = (
        with_script.options(undefer(Repro.result), selectinload(Repro.tags)).order_by(Repro.number).limit(BATCH),
        0,
    )
    while rows := session.execute(batch.where(Repro.number > last)).all():
        for repro, script in rows:
            if not repro.tags and not any(getattr(repro, name) for name in VERSIONS):
                describe_stored(repro)
            derive(repro, script or "")
            _key_stored(session, repro)
            last = repro.number
    for group in session.scalars(select(Group).filter_by(merged_into=None)).all():
        refresh_group(session, group)
        group.announced_fix = group.fixed_in


def _key_stored(session: Session, repro: Repro) -> None:
    """A case from before there were keys stays in its group, and leads its like there."""
    if repro.group_key or not (repro.result and repro.group_id):
        return
    repro.group_key = group_key(repro.result, repro.name)
    has_earlier = session.scalar(select(exists().where(Repro.group_id == repro.group_id, Repro.number < repro.number)))
    repro.novelty = Novelty.KNOWN if has_earlier else Novelty.NEW
    if not session.get(GroupKey, repro.group_key):
        session.add(GroupKey(key=repro.group_key, group_id=repro.group_id))


def _control_release(document: ResultDocument) -> str | None:
    """A control only compiles, which says nothing of a failure at run time."""
    release, _, target = (document.confirmation.control or "").partition(" ")
    own, failure = document.environment, document.failure
    is_telling = failure and failure.stage != RUN_STAGE and target == own.target and release != own.triton
    return release if is_telling else None
