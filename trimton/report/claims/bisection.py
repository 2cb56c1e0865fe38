"""The rows and boundaries of a bisection, and the control. The boundaries are those of the user's original."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from trimton.bisect.builds import boundaries
from trimton.bisect.workarounds import Tried, nearest_passing
from trimton.diagnosis.names import describe, headline
from trimton.model.answers import Answer, Place, answers
from trimton.model.boundary import Boundary
from trimton.model.change import Configuration, LeftOut
from trimton.model.evidence import Evidence
from trimton.model.failure import Failure
from trimton.model.observation import Code, Doubt, Purpose, Verdict
from trimton.model.records import Bisecting, FirstRun, ReleaseLimit
from trimton.model.result import Bisection, Cell, Outcome, Parameter
from trimton.model.targets import target_order
from trimton.model.toolchain import build_order, is_release
from trimton.report.bisection import between
from trimton.toolchains.history import History

MESSAGE_CHARACTERS = 500
_DOUBTS = {
    Doubt.TROUBLE: "{}",
    Doubt.EXITED: "The script exited with: {}",
    Doubt.ENDED_EARLY: "The script's process ended before the script did.",
    Doubt.NOT_COMPILED: "The script ended without compiling the kernel.",
    Doubt.NOT_LAUNCHED: "No kernel ran on the GPU.",
    Doubt.NOT_SHOWN: "The failure did not show.",
    Doubt.NO_SANITIZER: "compute-sanitizer is unavailable: {}.",
    Doubt.UNDEFINED: "Its result is not defined there, so it was not run.",
    Doubt.NOT_INTERPRETED: "The interpreter could not check its result.",
    Doubt.NOT_CHANGED: "The script made no launch that the change applies to.",
    Doubt.TOO_FEW_RUNS: "It passed in {} runs, too few for a failure that comes and goes.",
}


def bisection_of(evidence: Evidence) -> Bisection:
    first, failure = evidence.last(FirstRun), evidence.failure
    if not (first and failure and evidence.last(Bisecting)):
        return Bisection()
    tried = Tried(evidence)
    known, release, target = tried.answers, first.release, first.trial.target.name
    cells = _cells(known, failure)
    releases = {at[0]: replace(each, value=at[0]) for at, each in cells.items() if at[1] == target}
    builds = {label: releases.pop(label) for label in list(releases) if label != release and not is_release(label)}
    found = Bisection(
        releases=tuple(releases[each] for each in sorted(releases, key=build_order)),
        builds=tuple(builds[each] for each in sorted(builds, key=build_order)),
    )
    if failure.of_any_kernel:
        return _with_untried(_with_first_to_work(found), evidence) if evidence.is_complete else found
    targets = {at[1]: replace(each, value=at[1]) for at, each in cells.items() if at[0] == release}
    passes = tried[Purpose.PASS].items()
    return replace(
        _with_untried(_with_boundaries(found, release), evidence),
        targets=tuple(targets[name] for name in sorted(targets, key=target_order) if len(targets) > 1),
        passes=tuple(_cited(each.pass_name, answer) for each, answer in passes if isinstance(each, LeftOut)),
        parameters=tuple(_parameters(tried)),
        boundaries=tuple(_searched(each, evidence) for each in boundaries(evidence)),
    )


def control_of(evidence: Evidence) -> str | None:
    """Never a place where the original fails this way. A release that fixes it says most."""
    known, runs = answers(evidence), evidence.observed(Purpose.CONTROL, Code.MINIMIZED)
    for release, target in ((each.release, each.target) for each in runs):
        original = known.get(Place(Code.ORIGINAL, release, target))
        is_contradicted = original and original.outcome in (Outcome.SAME, Outcome.OTHER)
        if known[Place(Code.MINIMIZED, release, target)].outcome is Outcome.PASSES and not is_contradicted:
            return f"{release} {target}"
    return None


def _cells(known: Mapping[Place, Answer], failure: Failure) -> dict[tuple[str, str], Cell]:
    """By release and target."""
    main, cells = Code.TRIVIAL if failure.of_any_kernel else Code.MINIMIZED, {}
    for at in (at for at in known if at.code in (main, Code.ORIGINAL) and not at.change):
        result, original = (known.get(replace(at, code=code)) for code in (main, Code.ORIGINAL))
        found = _cited("", result, failure) if result else Cell("", Outcome.UNAVAILABLE, "It was not run there.")
        if original and not failure.of_any_kernel:
            found = replace(found, original=original.outcome, observations=found.observations + original.observations)
        cells[at.release, at.target] = found
    return cells


def _cited(value: str, answer: Answer, failure: Failure | None = None) -> Cell:
    verdict = answer.verdict
    seen = replace(verdict, failure=verdict.failure or failure) if verdict.outcome is Outcome.SAME else verdict
    return replace(cell(value, seen), observations=answer.observations)


def cell(value: str, verdict: Verdict) -> Cell:
    return Cell(value, verdict.outcome, _message(verdict)[:MESSAGE_CHARACTERS])


def _parameters(tried: Tried) -> Iterator[Parameter]:
    """Not one whose every run was unavailable: of that nothing is known."""
    nearest = {(each.name, each.own): each.value for found in nearest_passing(tried) for each in found.settings}
    cited: dict[tuple[str, str], tuple[int, ...]] = {}
    for change, answer in tried[Purpose.PARAMETER].items():
        if isinstance(change, Configuration) and answer.outcome is not Outcome.UNAVAILABLE:
            knob = change.settings[0].name, change.settings[0].own
            cited[knob] = cited.get(knob, ()) + answer.observations
    return (Parameter(*knob, nearest.get(knob), observations) for knob, observations in cited.items())


def _message(verdict: Verdict) -> str:
    if verdict.doubt:
        return _DOUBTS[verdict.doubt].format(verdict.detail)
    if verdict.outcome is Outcome.PASSES:
        return ""
    if not (failure := verdict.failure):
        return "The result is wrong."
    return headline(failure) if verdict.outcome is Outcome.SAME else f"{describe(failure)}: {headline(failure)}"


def _searched(boundary: Boundary, evidence: Evidence) -> Boundary:
    ends = (boundary.older, boundary.newer)
    return next((each for each in evidence.all(Boundary) if (each.older, each.newer) == ends), boundary)


def _with_boundaries(found: Bisection, own: str) -> Bisection:
    seen = {each.value: each.original for each in found.releases if each.original and is_release(each.value)}
    seen[own] = Outcome.SAME
    start, end = History(seen, own).start(seen), History(seen, own).end(seen)
    return replace(
        found,
        last_passing=start.passing,
        first_broken=start.failing if start.passing else None,
        last_broken=end.failing if end.passing else None,
        first_fixed=end.passing,
    )


def _with_untried(found: Bisection, evidence: Evidence) -> Bisection:
    limit = evidence.last(ReleaseLimit)
    tried = {each.value for each in found.releases if (each.original or each.outcome) is not Outcome.UNAVAILABLE}
    edges = ((found.last_passing, found.first_broken), (found.last_broken, found.first_fixed))
    inside = (each for edge in edges for each in between(limit.known if limit else (), *edge))
    return replace(found, untried=tuple(each for each in inside if each not in tried))


def _with_first_to_work(found: Bisection) -> Bisection:
    """Any failure of a trivial kernel counts, whatever its words."""
    if not (passing := [each.value for each in found.releases if each.outcome is Outcome.PASSES]):
        return found
    failing = [each.value for each in found.releases if each.outcome in (Outcome.SAME, Outcome.OTHER)]
    return replace(found, last_broken=failing[-1], first_fixed=passing[0])
