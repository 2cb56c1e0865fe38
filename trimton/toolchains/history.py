"""Which releases to try next, and where a failure starts and stops. No release is assumed to follow its neighbours."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from trimton.model.result import Outcome
from trimton.model.toolchain import build_order, is_release

# Going back, this many minor series in a row that neither pass nor fail the same way predate the script's API.
MUTE_SERIES = 2

EARLIER_GUESSES = 2  # how far back a failure goes cannot be told, and a wrong guess costs a download

Outcomes = Mapping[str, Outcome]


@dataclass(frozen=True)
class Edge:
    """One end of the stretch of failing releases that holds the case's own."""

    failing: str
    passing: str | None  # the nearest beyond it


class History:
    def __init__(self, releases: Collection[str], own: str, order: Callable[[str], Any] = build_order) -> None:
        self.releases = sorted({*releases, own}, key=order)
        self._own = own
        position = self.releases.index(own)
        self._earlier, self._later = self.releases[:position][::-1], self.releases[position + 1 :]
        self._last_patches = set({build_order(release).release[:2]: release for release in self.releases}.values())

    def start(self, seen: Outcomes) -> Edge:
        return self._edge(self._earlier, seen)

    def end(self, seen: Outcomes) -> Edge:
        return self._edge(self._onwards(seen), seen)

    def next_to_try(self, seen: Outcomes) -> list[str]:
        """The newest; then outwards a minor series at a time, back until one passes; then the patches at each edge."""
        newest = self.releases[-1]
        if newest not in seen:
            return [newest]
        earlier = self._next_series(self._within_api(seen), seen) or self._next_patch(self._earlier, seen)
        if seen[newest] is Outcome.SAME and not self.end(seen).passing:
            return [earlier] if earlier else []  # a fix that did not last is not worth a download of each series
        # A result must work wherever the original does, so every later series is tried.
        series = [release for release in self._later if release in self._last_patches and release not in seen]
        patch = None if series else self._next_patch(self._onwards(seen), seen)
        return [release for release in (earlier, *series, patch) if release]

    def likeliest_to_pass(self) -> list[str]:
        """Without a search: the newest, which may have a fix, and the series just before a regression."""
        return [*self._later[-1:], *[each for each in self._earlier if each in self._last_patches][:EARLIER_GUESSES]]

    def likely_to_try(self, seen: Outcomes) -> list[str]:
        """What `next_to_try` will give if the failure is an old one that has been fixed."""
        guessed, found = dict(seen), list[str]()
        is_open = any(seen.get(release) is Outcome.SAME for release in self._later[-1:])
        while batch := self.next_to_try(guessed):
            guessed |= {each: Outcome.SAME if is_open or each in self._earlier else Outcome.PASSES for each in batch}
            found += batch
        too_far = [release for release in found if release in self._earlier][EARLIER_GUESSES:]
        return [release for release in found if release not in too_far]

    def next_halves(self, seen: Outcomes) -> list[str]:
        """The middle of what is untried at each edge."""
        return [release for side in (self._earlier, self._later) if (release := self._next_patch(side, seen))]

    def _onwards(self, seen: Outcomes) -> Sequence[str]:
        """Where a build fails and the release that it is named after does not, that release's patches fix nothing."""
        version = build_order(self._own)
        if not version.local or seen.get(version.public) is not Outcome.PASSES:
            return self._later
        patches = (each for each in self._later if build_order(each).release[:2] == version.release[:2])
        beside = {each for each in patches if is_release(each) and seen.get(each) is Outcome.PASSES}
        return [each for each in self._later if each not in beside]

    def _edge(self, side: Sequence[str], seen: Outcomes) -> Edge:
        stretch = _before_a_pass(side, seen)
        failing = [self._own, *(release for release in stretch if seen.get(release) is Outcome.SAME)][-1]
        passing = side[len(stretch)] if len(stretch) < len(side) else None
        return Edge(failing, passing)

    def _beyond(self, release: str, side: Sequence[str]) -> Sequence[str]:
        return side[[self._own, *side].index(release) :]

    def _within_api(self, seen: Outcomes) -> Sequence[str]:
        start = self.start(seen)
        series = [release for release in self._beyond(start.failing, self._earlier) if release in self._last_patches]
        if start.passing or len(series) <= MUTE_SERIES:
            return self._earlier
        return self._earlier[: self._earlier.index(series[MUTE_SERIES])]

    def _next_series(self, side: Sequence[str], seen: Outcomes) -> str | None:
        return next((r for r in _before_a_pass(side, seen) if r in self._last_patches and r not in seen), None)

    def _next_patch(self, side: Sequence[str], seen: Outcomes) -> str | None:
        edge = self._edge(side, seen)
        beyond = self._beyond(edge.failing, side)
        gap = _before_a_pass(beyond, seen) if edge.passing else takewhile(lambda release: release not in seen, beyond)
        untried = [release for release in gap if release not in seen]
        return untried[len(untried) // 2] if untried else None


def _before_a_pass(side: Sequence[str], seen: Outcomes) -> list[str]:
    return list(takewhile(lambda release: seen.get(release) is not Outcome.PASSES, side))
