"""Drives `git bisect`, and tries the suspects first: a right guess takes two builds."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from shutil import rmtree

from trimton.bisect.commits.git import GitFailed, git
from trimton.model.errors import CannotRun

HOPELESS = 5  # skips before the first answer, after which the build command is the likelier fault
_ONLY_SKIPPED_LEFT = 2  # git's exit code


class Side(StrEnum):
    """As `git bisect` spells it."""

    OLD = "old"
    NEW = "new"
    SKIP = "skip"


class WrongEnd(Exception):
    """An end of the range behaves as the other was thought to."""

    def __init__(self, commit: str, expected: Side) -> None:
        self.commit, self.expected = commit, expected


@dataclass(frozen=True)
class Proof:
    commits: tuple[str, ...]  # newest first. Several where those between could not be tested
    assumed: tuple[str, ...]  # ends of the range that it rests on, and that could not be tested


@contextmanager
def worktree(repository: Path, folder: Path, commit: str) -> Iterator[Path]:
    """It has a HEAD, an index and a bisection of its own, so the user's are never touched."""

    def remove() -> None:
        rmtree(folder, ignore_errors=True)
        with suppress(GitFailed):
            git(repository, "worktree", "remove", "--force", "--force", str(folder))

    remove()  # what a killed run left
    try:
        git(repository, "worktree", "add", "--quiet", "--detach", str(folder), commit)
        yield folder
    finally:
        remove()


def prove(tree: Path, base: str, tip: str, suspects: Sequence[str], test: Callable[[str], Side]) -> Proof:
    """The first commit after `base` that is on the new side. No commit is tested twice."""
    bisection = _Bisection(tree, base, tip, test)
    for suspect in suspects:
        left = bisection.candidates()
        if len(left) > 1 and suspect in left and bisection.mark(suspect) is Side.NEW:
            for parent in bisection.parents(suspect):
                if parent in bisection.candidates():
                    bisection.mark(parent)
    while len(bisection.candidates()) > 1 and (commit := bisection.proposed()):
        bisection.mark(commit)
    # git believes the ends. They are only near the two builds, whose branches have commits of their own.
    left = bisection.candidates()
    ends = {tip: Side.NEW} if tip in left else {}
    if base in itertools.chain.from_iterable(map(bisection.parents, left)):
        ends[base] = Side.OLD
    return Proof(tuple(left), tuple(end for end in ends if bisection.side(end) is Side.SKIP))


class _Bisection:
    def __init__(self, tree: Path, base: str, tip: str, test: Callable[[str], Side]) -> None:
        self._tree, self._test = tree, test
        self._ends = {base: Side.OLD, tip: Side.NEW}
        self._sides: dict[str, Side] = {}
        git(tree, "bisect", "start", "--no-checkout", "--term-old=old", "--term-new=new", tip, base, "--")

    def candidates(self) -> list[str]:
        return git(self._tree, "rev-list", "refs/bisect/new", "--not", "--glob=refs/bisect/old-*", "--").split()

    def parents(self, commit: str) -> list[str]:
        return git(self._tree, "rev-parse", f"{commit}^@").split()

    def proposed(self) -> str | None:
        """Git's choice. It gives up where a merge leaves it only a skipped commit to propose."""
        untried = [each for each in self.candidates()[1:] if each not in self._sides]
        choice = git(self._tree, "rev-parse", "BISECT_HEAD")
        return choice if choice in untried else next(iter(untried), None)

    def mark(self, commit: str) -> Side:
        side = self.side(commit)
        git(self._tree, "bisect", side, commit, accepted=(0, _ONLY_SKIPPED_LEFT))
        return side

    def side(self, commit: str) -> Side:
        if commit not in self._sides:
            self._sides[commit] = self._test(commit)
        side, expected = self._sides[commit], self._ends.get(commit)
        if expected and side not in (expected, Side.SKIP):
            raise WrongEnd(commit, expected)
        if len(self._sides) >= HOPELESS and set(self._sides.values()) == {Side.SKIP}:
            raise CannotRun(
                f"None of the first {HOPELESS} commits could be built and tested. Check the build command: "
                "it runs in a fresh worktree, which has none of your untracked files."
            )
        return side
