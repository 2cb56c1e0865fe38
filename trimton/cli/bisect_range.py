"""The commits that `trimton bisect` searches, and those that it tries first."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click

from trimton.bisect.commits.clone import Clone
from trimton.bisect.commits.clues import Clues
from trimton.bisect.commits.git import commit_named
from trimton.bisect.commits.log import NoHistory, Span
from trimton.bisect.commits.ranking import rank
from trimton.cli.stored import StoredResult
from trimton.model.boundary import Boundary, Turn
from trimton.model.errors import BadInput, TrimtonError
from trimton.model.result import Result
from trimton.toolchains.builds import package_of
from trimton.toolchains.provision import provide
from trimton.toolchains.releases import cached_releases, installed_release


@dataclass(frozen=True)
class Range:
    turn: Turn
    span: Span
    suspects: tuple[str, ...]


def range_of(stored: StoredResult, repository: Path, turn: Turn | None, old: str | None, new: str | None) -> Range:
    result, trial = stored.result, stored.trial
    boundary = _boundary(result, turn, old, new)
    with ExitStack() as held:
        clone = Clone(repository, partial(_package, repository, held))
        try:
            start = _commit(repository, old) if old else clone.place(boundary.older)[0][0]
            span = clone.between(start, _commit(repository, new) if new else clone.place(boundary.newer)[0][-1])
        except NoHistory as error:
            raise BadInput(f"There is no range to search: {error}. --old and --new name its ends.") from None
    if span.base == span.tip:
        raise BadInput("The newer end has no commit that the older lacks. --old and --new name the ends.")
    # The report's own, unless they are from another history.
    inside = {each.hash for each in span.commits}
    suspects = [each for each in boundary.suspects if each.commit in inside] or rank(
        clone, span, Clues.of(stored.failure, result.stack, trial.source, trial.target.is_amd), boundary.turn
    )
    return Range(boundary.turn, span, tuple(each.commit for each in suspects))


def _boundary(result: Result, turn: Turn | None, old: str | None, new: str | None) -> Boundary:
    found = result.bisection
    ends = {Turn.BROKEN: (found.last_passing, found.first_broken), Turn.FIXED: (found.last_broken, found.first_fixed)}
    stored = [Boundary(each, older, newer) for each, (older, newer) in ends.items() if older and newer]
    if boundary := next((each for each in (*found.boundaries, *stored) if turn in (None, each.turn)), None):
        return boundary
    # The case's own build is the end that fails.
    if turn and result.triton and (new if turn is Turn.FIXED else old):
        return Boundary(turn, result.triton, result.triton)
    raise BadInput(
        "The result has no such boundary, so name a commit on which it passes: "
        "--find broken --old REVISION, or --find fixed --new REVISION."
    )


def _commit(repository: Path, name: str) -> str:
    if not (commit := commit_named(repository, name)):
        raise BadInput(f"The clone has no commit called {name}.")
    return commit


def _package(repository: Path, held: ExitStack, label: str) -> Path | None:
    """A tag is not worth a download to check."""
    if label in (*cached_releases(), installed_release()) or not commit_named(repository, f"refs/tags/v{label}"):
        with suppress(TrimtonError):
            return package_of(held.enter_context(provide(label, say=partial(click.echo, err=True))).build)
    return None
