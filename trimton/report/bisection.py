"""A bisection in sentences, for both the report and the terminal. Backticks mark code."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from trimton.model.result import Bisection, Cell, Outcome, Result
from trimton.model.toolchain import build_order
from trimton.report.links import commits_between

MOST_NAMED = 4
VERBS = {Outcome.SAME: "fails this way", Outcome.PASSES: "passes", Outcome.OTHER: "fails in another way"}
_ROW_VERBS = {**VERBS, Outcome.UNAVAILABLE: "could not be tried"}


def commit_ranges(found: Bisection) -> Iterator[tuple[str, str]]:
    """Of each boundary whose releases have tags: its two ends in words, and the link to the commits between them."""
    for older, newer in ((found.last_passing, found.first_broken), (found.last_broken, found.first_fixed)):
        if older and newer and (link := commits_between(older, newer)):
            yield f"{older} to {newer}", link


def between(releases: Iterable[str], older: str | None, newer: str | None) -> list[str]:
    return [
        each for each in releases if older and newer and build_order(older) < build_order(each) < build_order(newer)
    ]


def bounding(cell: Cell) -> Outcome:
    """What the boundaries go by. In a result of release 0.1.0, which cites no runs, that is the minimized script."""
    return cell.original if cell.original and cell.observations else cell.outcome


def overview(result: Result) -> Iterator[str]:
    """What the headline leaves open. The cells themselves, and `findings`, are for those who unfold them."""
    found = result.bisection
    if len(found.targets) > 1:
        yield in_a_sentence(found.targets, "targets")
    yield from _disagreements([*found.releases, *found.targets])
    if len(found.targets) > 1 or len(found.releases) > 1 or result.workarounds:
        yield meaning_of_passes(result)


def is_uniform(cells: Sequence[Cell]) -> bool:
    """Such a row is a sentence, and no table."""
    return len({cell.outcome for cell in cells}) == 1 and not any(cell.disagrees for cell in cells)


def in_a_sentence(cells: Sequence[Cell], plural: str) -> str:
    """The largest group of equal cells is counted, where naming it would take a line."""
    groups = {outcome: [cell.value for cell in cells if cell.outcome is outcome] for outcome in Outcome}
    largest = max(groups.values(), key=len)
    if len(largest) == len(cells):
        places = listed(largest) if len(cells) <= MOST_NAMED else f"all {len(cells)} {plural} tried"
        return f"It {_ROW_VERBS[cells[0].outcome]} on {places}."
    counted = largest if len(largest) > MOST_NAMED else None
    parts = [
        f"{_ROW_VERBS[outcome]} on {f'the other {len(values)} {plural}' if values is counted else listed(values)}"
        for outcome, values in sorted(groups.items(), key=lambda group: group[1] is counted)
        if values
    ]
    return f"It {'; '.join(parts)}."


def findings(result: Result) -> Iterator[str]:
    found = result.bisection
    if avoiding := [f"`{cell.value}`" for cell in found.passes if cell.outcome is Outcome.PASSES]:
        yield f"Passes with {'any one of ' if len(avoiding) > 1 else ''}{listed(avoiding)} left out."
    elif (tried := sum(cell.outcome is not Outcome.UNAVAILABLE for cell in found.passes)) > 1:
        yield f"Leaving out any one of {tried} passes does not avoid it."
    if mattering := [f"`{p.name}` {p.value} → {p.nearest_passing}" for p in found.parameters if p.nearest_passing]:
        yield f"Parameters that matter, each with its nearest passing value: {'; '.join(mattering)}."
    elif found.parameters:
        yield f"No change that was tried to one of {len(found.parameters)} launch parameters avoids it."


def _disagreements(cells: Iterable[Cell]) -> Iterator[str]:
    places = defaultdict(list)
    for cell in cells:
        if cell.original and cell.disagrees:
            places[cell.original].append(cell.value)
    if places:
        parts = "; ".join(f"{VERBS[outcome]} on {listed(values)}" for outcome, values in places.items())
        yield f"The original and the minimized script differ: the original {parts}."


def meaning_of_passes(result: Result) -> str:
    return "Nothing was executed, so passes means compiles." if result.simulated else "Passes means that it ran."


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
