"""Whether a release has fixed a group, by what all its cases and retests did."""

import json
from contextlib import suppress

from packaging.version import InvalidVersion, Version
from sqlalchemy import ColumnElement, CompoundSelect, literal, select, union
from sqlalchemy.orm import Session

from trimton.model import result
from trimton.model.result import Outcome
from trimton_store.tables import OCCURRENCES, Cell, ExpiredCase, Group, Repro, Retest

# Cases with one signature can have different causes. Where runs disagree on a release, the worst news counts.
BEST_FIRST = (Outcome.UNAVAILABLE, Outcome.PASSES, Outcome.OTHER, Outcome.SAME)
SAME, PASSES = Outcome.SAME.value, Outcome.PASSES.value


def mark_fix(session: Session, group: Group) -> None:
    """The fix is the first release that passes after the last that fails, so a relapse takes the mark away."""
    group.fixed_in = group.tested_through = group.tested_outcome = None
    failed, outcomes = False, release_outcomes(session, group)
    group.outcomes = dict(outcomes)
    starts = union(*(select(each.first_broken).where(each.group_id == group.id) for each in OCCURRENCES))
    group.first_broken = min(filter(None, session.scalars(starts)), key=release_order, default=None)
    group.fails_on = "".join(f" {release} " for release, outcome in outcomes.items() if outcome == Outcome.SAME)
    for release, outcome in outcomes.items():
        group.tested_through, group.tested_outcome = release, outcome
        if outcome == Outcome.SAME:
            failed, group.fixed_in = True, None
        elif outcome == Outcome.PASSES and failed:
            group.fixed_in = group.fixed_in or release


def release_outcomes(session: Session, group: Group) -> dict[str, Outcome]:
    """Of each release that could be tried, ascending."""
    remembered = session.scalars(select(ExpiredCase.outcomes).filter_by(group_id=group.id).distinct())
    tried = [(release, Outcome(word)) for each in remembered for release, word in json.loads(each).items()]
    tried += outcomes_of(session, Repro.group_id == group.id).items()
    return dict(sorted(tried, key=lambda each: _rank(*each)))


def outcomes_of(session: Session, members: ColumnElement[bool]) -> dict[str, Outcome]:
    """A release fails wherever an unreduced script still does."""
    evidence: CompoundSelect[str, str] = union(
        select(Repro.triton, literal(SAME)).where(members, Repro.triton.is_not(None)),
        select(Repro.passes_on, literal(PASSES)).where(members, Repro.passes_on.is_not(None)),
        select(Cell.value, Cell.outcome).join(Repro).where(members, Cell.axis == "releases"),
        select(Cell.value, Cell.original).join(Repro).where(members, Cell.axis == "releases", Cell.original == SAME),
        select(Retest.release, Retest.outcome).join(Repro).where(members),
    )
    tried = [(release, Outcome(word)) for release, word in session.execute(evidence) if word != Outcome.UNAVAILABLE]
    return dict(sorted(tried, key=lambda each: _rank(*each)))


def case_releases(session: Session, repro: Repro) -> list[result.Cell]:
    """One cell a release, from the case's bisection, its control and its retests."""
    retests = session.scalars(select(Retest).where(Retest.repro_id == repro.id))
    cells = [result.Cell(each.release, Outcome(each.outcome), each.message) for each in retests]
    if repro.passes_on:
        cells.append(result.Cell(repro.passes_on, Outcome.PASSES))
    if cells and repro.triton:
        cells.append(result.Cell(repro.triton, Outcome.SAME))
    cells += repro.result.bisection.releases if repro.result else ()
    return list({cell.value: cell for cell in sorted(cells, key=lambda each: _rank(each.value, each.outcome))}.values())


def _rank(release: str, outcome: Outcome) -> tuple[Version, int]:
    return release_order(release), BEST_FIRST.index(outcome)


def release_order(release: str | None) -> Version:
    """What is no version comes first."""
    with suppress(InvalidVersion):
        return Version(release or "")
    return Version("0")
