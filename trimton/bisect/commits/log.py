"""Triton's history, wherever it is read from."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

_PULL_REQUEST = re.compile(r"\(#(\d{1,9})\)")


class NoHistory(Exception):
    """Its message completes "No commits from A to B are listed: "."""


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str

    @property
    def pull_request(self) -> int | None:
        return next(map(int, reversed(_PULL_REQUEST.findall(self.subject))), None)


@dataclass(frozen=True)
class Span:
    """What the newer of two builds has, and the older lacks."""

    base: str  # their last commit in common
    tip: str
    commits: Sequence[Commit]  # newest first, without merges
    is_estimate: bool = False
    is_public: bool = False


class Log(Protocol):
    def span(self, older: str, newer: str) -> Span:
        """Between two builds, by their labels."""

    def files(self, commit: str) -> Sequence[str]: ...

    def touching(self, span: Span, path: str) -> Collection[str]:
        """The hashes of the commits that change a file or a folder."""


def not_picked(commits: Iterable[Commit], branch: Iterable[Commit]) -> list[Commit]:
    """The older release's own `branch` has cherry-picks from main. Both builds have those, so they explain nothing."""
    subjects = {each.subject for each in branch if "revert" not in each.subject.lower()}
    numbers = {int(number) for subject in subjects for number in _PULL_REQUEST.findall(subject)}
    return [each for each in commits if each.subject not in subjects and each.pull_request not in numbers]
