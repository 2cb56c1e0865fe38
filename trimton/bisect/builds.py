"""Where a failure starts and stops among the builds that an operator named."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from trimton.model.answers import answers
from trimton.model.boundary import Boundary, Turn
from trimton.model.evidence import Evidence
from trimton.model.observation import Code, Purpose
from trimton.model.records import FirstRun
from trimton.model.result import Outcome
from trimton.model.toolchain import build_order, history_order, is_release
from trimton.problems.bench import Bench
from trimton.toolchains.history import History

MOST_HALVINGS = 24  # each unpacks a wheel, and among wheels that do not run nothing narrows


def search_builds(bench: Bench) -> None:
    """Every build that was named by itself and the newest of each folder. Then the rest, by halving."""
    named, problem, own = bench.job.runner.builds, bench.problem, bench.job.runner.release
    batch = [label for label in dict.fromkeys(named.newest.values()) if label != own]
    for _ in range(MOST_HALVINGS):
        seen = _seen(bench.job.evidence)
        if not (batch := batch or _history({*seen, *named.sources}, own).next_halves(seen)):
            return
        bench.start("Trying other builds")
        for code, trial in ((Code.ORIGINAL, problem.original_for_releases), (Code.MINIMIZED, problem.minimized)):
            bench.outcomes(Purpose.RELEASE, code, {label: replace(trial, release=label) for label in batch})
        batch = []


def boundaries(evidence: Evidence) -> list[Boundary]:
    """The narrowest that were seen, of the user's original."""
    if not (first := evidence.last(FirstRun)):
        return []
    seen = _seen(evidence)
    history = _history(seen, first.release)
    start, end = history.start(seen), history.end(seen)
    return [
        *([Boundary(Turn.BROKEN, start.passing, start.failing)] if start.passing else []),
        *([Boundary(Turn.FIXED, end.failing, end.passing)] if end.passing else []),
    ]


def _seen(evidence: Evidence) -> Mapping[str, Outcome]:
    first = evidence.last(FirstRun)
    assert first
    here = (Code.ORIGINAL, first.trial.target.name, None)
    found = {
        at.release: each.outcome for at, each in answers(evidence).items() if (at.code, at.target, at.change) == here
    }
    return found | {first.release: Outcome.SAME}


def _history(labels: Collection[str], own: str) -> History:
    if all(is_release(label) for label in labels if label != own):
        return History(labels, own)
    # The patches that follow the case's own build are on another branch, and say nothing of the commits around it.
    beside = (
        each for each in labels if build_order(each) > build_order(own) and history_order(each) < history_order(own)
    )
    return History({*labels} - {*beside}, own, history_order)
