"""What to do about a failure: the sentences that open a report in every medium. The first is the one to act on."""

from collections.abc import Iterator, Sequence

from trimton.model.failure import Blame
from trimton.model.result import Bisection, Outcome, Result, Status, Workaround
from trimton.model.toolchain import is_release
from trimton.report.bisection import VERBS, between, bounding, listed


def headline(result: Result) -> list[str]:
    """Empty where no other release was tried: the summary then stands first."""
    failure, found = result.failure, result.bisection
    if not failure or result.status is not Status.MINIMIZED:
        return []
    if failure.of_any_kernel:
        return [f"Upgrade to {found.first_fixed}."] if found.first_fixed else []
    if failure.blame is Blame.KERNEL:  # a release on which it passes only hides the fault
        return ["Fix the kernel, or the code around it."]
    if len(found.releases) < 2:
        return []
    return [*_fix(result), *_newest(found, result.triton), *_start(found, result.triton), *_gaps(found)]


def other_workarounds(result: Result) -> Sequence[Workaround]:
    """Those that the headline does not give already. An upgrade with a proviso stays."""
    fixed = result.bisection.first_fixed if headline(result) else None
    return [each for each in result.workarounds if not each.change.startswith(f"Upgrade to Triton {fixed} ")]


def _fix(result: Result) -> Iterator[str]:
    found = result.bisection
    if not (fixed := found.first_fixed):
        return
    if not is_release(fixed):
        yield f"Passes on the build {fixed}."
        return
    word = "by" if between(found.untried, found.last_broken, fixed) else "in"
    is_lasting = bounding(found.releases[-1]) not in (Outcome.SAME, Outcome.OTHER)
    upgrade = f"upgrade{'' if is_lasting else ' to that release'}"
    originals = {cell.original for cell in found.releases if cell.value == fixed and not cell.observations}
    recorded = (each for each in result.observations if (each.program, each.triton) == ("recorded", fixed))
    if originals & {Outcome.SAME, Outcome.OTHER}:  # release 0.1.0 went by the minimized script
        yield f"Only the minimized script passes on {fixed}: upgrading is not enough."
    elif any(each.outcome is Outcome.SAME and not each.change for each in recorded):
        yield f"This launch passes on {fixed}, but another still fails this way: upgrading is not enough."
    elif result.origin and result.origin.generated:
        yield f"Fixed {word} {fixed} for this generated kernel: try a torch that comes with that Triton."
    elif any(each.change.startswith("Upgrade to ") and not each.verified_on_original for each in result.workarounds):
        yield f"Fixed {word} {fixed} for the failing launch: {upgrade}."
    else:
        yield f"Fixed {word} {fixed}: {upgrade}."


def _newest(found: Bisection, own: str | None) -> Iterator[str]:
    newest = found.releases[-1]
    outcome, noun = bounding(newest), "release" if is_release(newest.value) else "build"
    place = f"{newest.value}, the newest {noun} tried"
    if outcome is Outcome.SAME:
        verb = "Fails again" if found.first_fixed else "Fails" if newest.value == own else "Still fails"
        yield f"{verb} on {place}."
    elif outcome is Outcome.OTHER:
        yield f"Fails in another way on {place}."
    elif outcome is Outcome.PASSES:
        yield from () if found.first_fixed else [f"Passes on {place}."]
    elif newest.outcome in VERBS:
        yield f"On {newest.value} the minimized script {VERBS[newest.outcome]}. Of the original nothing is known there."
    else:
        yield f"The newest {noun}, {newest.value}, could not be tried."


def _start(found: Bisection, own: str | None) -> Iterator[str]:
    if found.last_passing and found.first_broken:
        gap = between(found.untried, found.last_passing, found.first_broken)
        yield f"A regression {f'between {found.last_passing} and' if gap else 'in'} {found.first_broken}."
        return
    oldest = next((cell.value for cell in found.releases if bounding(cell) is Outcome.SAME), None)
    if oldest and (oldest != own or oldest != found.releases[0].value):
        yield f"It fails this way as far back as {oldest}, and no earlier release was seen to pass."


def _gaps(found: Bisection) -> Iterator[str]:
    edges = ((found.last_passing, found.first_broken), (found.last_broken, found.first_fixed))
    if unknown := [release for edge in edges for release in between(found.untried, *edge)]:
        yield f"Of {listed(unknown)} nothing is known."
