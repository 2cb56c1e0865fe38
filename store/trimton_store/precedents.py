"""What the service already has for a failure that a job has just reproduced."""

from packaging.version import Version
from sqlalchemy import ColumnElement, exists, false, or_, select, true
from sqlalchemy.orm import Session

from trimton.model.errors import BadInput
from trimton.model.failure import RUN_STAGE
from trimton.model.result import Status
from trimton.model.toolchain import build_order
from trimton_store.audit import Action, Actor, name_of, record
from trimton_store.database import now, settings_of
from trimton_store.derived import BISECTED
from trimton_store.github.openings import audience_of
from trimton_store.leases import requeue
from trimton_store.repros import get_repro
from trimton_store.tables import UNFINISHED, Artifact, Repro, Scope, State, Token

LAUNCH = "launch.py"
CANDIDATES = 20


class CannotBisect(BadInput):
    pass


def finished_precedent(session: Session, repro: Repro, launch_key: str, script_key: str) -> Repro | None:
    """One that was given at least the effort that `repro` asks for, bisection aside."""
    # A launch that did not fail by itself was reduced from its script, and so stands only for that script.
    is_of_launch = exists().where(Artifact.repro_id == Repro.id, Artifact.name == LAUNCH)
    same = select(Repro).where(
        *_same_launch(session, repro, launch_key),
        or_(Repro.state == State.DONE, Repro.bisects_later),
        Repro.completeness > 0,
        or_(Repro.script_key == script_key, is_of_launch),
        Repro.mlir if repro.mlir else true(),
    )
    best = (
        Repro.completeness.desc(),
        Repro.reused_from.is_not(None),
        Repro.script_key != script_key,
        Repro.number.desc(),
    )
    candidates = session.scalars(same.order_by(*best).limit(CANDIDATES))
    for other in sorted(candidates, key=lambda each: (each.completeness, _builds_tried(each)), reverse=True):
        result = other.result
        is_enough = result and result.confirmation.same and (result.stats.finished or other.budget >= repro.budget)
        is_small = other.script_key == script_key or not _outgrows(other, repro)
        if is_enough and is_small and _bot_may_quote(session, other, repro):
            return other
    return None


def running_precedent(session: Session, repro: Repro, launch_key: str) -> Repro | None:
    running = select(Repro).where(*_same_launch(session, repro, launch_key), Repro.state == State.RUNNING)
    return next((other for other in session.scalars(running).all() if _bot_may_quote(session, other, repro)), None)


def is_reduced_elsewhere(session: Session, repro: Repro) -> bool:
    """Its failure has a reproducer, or is about to. One that only logs have shown is still worth reducing."""
    if not repro.result or not (failure := repro.result.failure) or (failure.stage == RUN_STAGE and not failure.kernel):
        return False  # Any failed check starts with this signature.
    reducing = Repro.state.in_(UNFINISHED) & Repro.launch_key.is_not(None) & (Repro.status == Status.MINIMIZED)
    others = exists().where(
        Repro.group_id == repro.group_id, Repro.id != repro.id, or_(Repro.completeness > 0, reducing)
    )
    return bool(repro.group_id and session.scalar(select(others)))


def lacks_bisection(repro: Repro) -> bool:
    """A failure at run time is bisected with what its reduction learnt of the launch, which no result keeps."""
    failure = repro.result.failure if repro.result else None
    return bool(failure and failure.stage != RUN_STAGE and 0 < repro.completeness <= BISECTED)


def bisect_later(session: Session, repro_id: str, by: Actor) -> Repro:
    """Queues the case's job again. Whatever becomes of that, the case keeps its result."""
    repro = get_repro(session, repro_id, lock=True)
    if repro.bisects_later:
        return repro
    if repro.state != State.DONE:
        raise CannotBisect(f"Only a job that is done can be bisected later, and this one is {repro.state}.")
    if repro.completeness > BISECTED:
        raise CannotBisect("This case has a bisection already.")
    if not lacks_bisection(repro):
        raise CannotBisect("Only a minimized failure of compilation can be bisected later. Rerun it with bisection.")
    record(session, by, Action.BISECT, repro_id=repro.id)
    repro.bisects_later, repro.finished_at, repro.losses = True, None, 0
    requeue(session, repro, repro.queue, f"{name_of(by)} asked for a bisection.")
    return repro


def _outgrows(precedent: Repro, repro: Repro) -> bool:
    """A result is never larger than its input."""
    before = repro.result.size.before if repro.result else None
    return bool(before and precedent.size_after and precedent.size_after > before)


def _builds_tried(repro: Repro) -> list[Version]:
    """Newest first. A copy that was bisected again, with a new wheel, spares the next case that work."""
    return [build_order(cell.value) for cell in reversed(repro.result.bisection.builds)] if repro.result else []


def _same_launch(session: Session, repro: Repro, launch_key: str) -> tuple[ColumnElement[bool], ...]:
    return Repro.launch_key == launch_key, Repro.id != repro.id, _readable(session, repro)


def _readable(session: Session, repro: Repro) -> ColumnElement[bool]:
    """A result goes only to whom could have read it. The bot's cases are strangers', and serve only the bot."""
    if repro.owner_id is None:
        return Repro.owner_id.is_(None) if repro.github_issue else false()
    token = session.get_one(Token, repro.owner_id)
    is_active = not token.revoked_at and not (token.expires_at and token.expires_at <= now(session))
    return Repro.owner_id.is_not(None) if is_active and token.may(Scope.READ) else Repro.owner_id == token.id


def _bot_may_quote(session: Session, other: Repro, repro: Repro) -> bool:
    """A comment shows a result to all who can read its repository, which nobody decided for another's case."""
    is_own_work = repro.owner_id and other.owner_id == repro.owner_id and not other.reused_from
    if repro.github_issue and is_own_work:
        return True
    settings = settings_of(session)
    return audience_of(settings, repro) in (None, audience_of(settings, other))
