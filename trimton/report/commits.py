"""The builds that are no releases, and the commits that are suspected. Backticks mark code."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from trimton.model.boundary import Boundary, Clue, Suspect, Turn
from trimton.model.result import Bisection, Cell, Outcome
from trimton.report.bisection import VERBS
from trimton.report.links import COMMIT
from trimton.report.markup import Code, Part, Prose, element

HASH_CHARACTERS = 10
SHOWN_SUSPECTS = 3  # of each boundary, in the terminal
MOST_BUILDS = 4  # that are each named. Of more, only the boundaries and the newest are
CAVEAT = "They are only suspects: none was built. `trimton bisect` finds out."
ESTIMATE = "The clone has no tag for one of the two, so the range is an estimate and lacks its cherry-picks."
UNNAMED = "These commits are not known to be in Triton's own repository, so only result.json has their subjects."
_VERBS = {**VERBS, Outcome.UNAVAILABLE: "could not be tried"}
_CLUES = {
    Clue.FAILING_FILE: "touches `{}`, where it fails",
    Clue.STACK: "touches `{}`, on the stack",
    Clue.PASS: "touches `{}`, of the failing pass",
    Clue.SUBJECT: "shares words with the failure",
}


def about_builds(found: Bisection) -> list[str]:
    """Only a release is "fixed in", so a build merely passes."""
    labels = {cell.value for cell in found.builds}
    edges = [each for each in found.boundaries if labels & {each.older, each.newer}]
    said = [
        f"Among the builds, {each.older} {'fails' if each.turn is Turn.FIXED else 'passes'} "
        f"and {each.newer} {'passes' if each.turn is Turn.FIXED else 'fails'}."
        for each in edges
    ]
    told = {label for each in edges for label in (each.older, each.newer)}
    older = [cell for cell in found.builds[:-1] if not (edges and cell.outcome in (Outcome.SAME, Outcome.PASSES))]
    rest = [*(older if len(older) < MOST_BUILDS else ()), *found.builds[-1:]]
    said += [_about_build(cell) for cell in rest if cell.value not in told]
    unread = (each for each in found.boundaries if each.unread)
    return [*said, *(f"No commits from {each.older} to {each.newer} are listed: {each.unread}." for each in unread)]


def _about_build(cell: Cell) -> str:
    outcome = cell.original or cell.outcome
    reason = f": {cell.message.rstrip('.')}" if outcome is cell.outcome is Outcome.UNAVAILABLE and cell.message else ""
    return f"The build {cell.value} {_VERBS[outcome]}{reason}."


def _searched(found: Bisection) -> list[Boundary]:
    return [each for each in found.boundaries if each.commits is not None]


def _title(boundary: Boundary) -> str:
    event = "fix" if boundary.turn is Turn.FIXED else "regression"
    commits = f"{boundary.commits} commit{'s' * (boundary.commits != 1)} from {boundary.older} to {boundary.newer}"
    if not boundary.suspects:
        return f"No suspect for the {event} was found among {commits}."
    return f"Suspects for the {event}, among {commits}:"


def _remarks(boundaries: list[Boundary]) -> list[str]:
    has_suspects, is_estimate = any(each.suspects for each in boundaries), any(each.is_estimate for each in boundaries)
    return [*[CAVEAT] * has_suspects, *[ESTIMATE] * is_estimate]


def _reason(suspect: Suspect) -> str:
    """A pull request's number is written out: with its sign, GitHub would show this report on that page."""
    clue = _CLUES[suspect.clue].format(PurePosixPath(suspect.file or "").name)
    return f"pull request {suspect.pull_request}; {clue}" if suspect.pull_request else clue


def _link(suspect: Suspect, boundary: Boundary) -> str | None:
    is_linked = boundary.is_public and re.fullmatch("[0-9a-f]{40}", suspect.commit)
    return f"{COMMIT}/{suspect.commit}" if is_linked else None


def commit_lines(found: Bisection) -> Iterator[str]:
    """For the terminal."""
    yield from about_builds(found)
    for boundary in _searched(found):
        yield _title(boundary)
        for each in boundary.suspects[:SHOWN_SUSPECTS]:
            number = f" (pull request {each.pull_request})" if each.pull_request else ""
            yield f"  {each.commit[:HASH_CHARACTERS]} {each.subject}{number}"
    has_more = any(len(each.suspects) > SHOWN_SUSPECTS for each in found.boundaries)
    if said := [*_remarks(_searched(found)), *["result.json has more."] * has_more]:
        yield " ".join(said)


def suspect_parts(found: Bisection) -> list[Part]:
    parts: list[Part] = []
    for boundary in _searched(found):
        parts.append(element("p", Prose(_title(boundary))))
        if boundary.suspects:
            parts.append(element("ul", *(_item(each, boundary) for each in boundary.suspects)))
    return [*parts, element("p", Prose(" ".join(said)))] if (said := _remarks(_searched(found))) else parts


def suspect_blocks(found: Bisection) -> Iterator[Part]:
    """For a report, which is posted. A fork's subjects may be private, and its numbers are not upstream's."""
    if any(each.suspects for each in found.boundaries):
        parts = suspect_parts(replace(found, boundaries=tuple(map(_publishable, found.boundaries))))
        if any(each.suspects and not each.is_public for each in found.boundaries):
            parts.append(element("p", Prose(UNNAMED)))
        yield element("details", *parts, label="Suspect commits")


def _publishable(boundary: Boundary) -> Boundary:
    unnamed = (replace(each, subject="", pull_request=None) for each in boundary.suspects)
    return boundary if boundary.is_public else replace(boundary, suspects=tuple(unnamed))


def _item(suspect: Suspect, boundary: Boundary) -> Part:
    commit: Part = Code(suspect.commit[:HASH_CHARACTERS])
    if address := _link(suspect, boundary):
        commit = element("a", commit, label=address)
    subject: list[Part] = [" ", Code(suspect.subject)] if suspect.subject else []
    return element("li", commit, *subject, " (", Prose(_reason(suspect)), ")")
