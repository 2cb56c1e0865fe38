"""Triton's history in a local clone."""

import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from trimton.bisect.commits.git import commit_named, git
from trimton.bisect.commits.log import Commit, NoHistory, Span, not_picked
from trimton.bisect.commits.placing import best_matches, blobs_of, share_at
from trimton.model.toolchain import commit_in, is_release

TAGGED_SHARE = 0.9  # of a release's files at its tag. A fork may give the same name to a release of its own
_UPSTREAM = re.compile(r"github\.com[:/](triton-lang|openai)/triton(\.git)?/?\s")


class Clone:
    def __init__(self, folder: Path, package_of: Callable[[str], Path | None]) -> None:
        """`package_of` gives the `triton` folder of the build with a label, if that is at hand."""
        self.folder = folder
        self._package_of = package_of
        self._places: dict[str, tuple[Sequence[str], bool]] = {}

    def span(self, older: str, newer: str) -> Span:
        (first, is_first_exact), (last, is_last_exact) = self.place(older), self.place(newer)
        return self.between(first[0], last[-1], is_estimate=not (is_first_exact and is_last_exact))

    def between(self, start: str, tip: str, is_estimate: bool = False) -> Span:
        if not (base := git(self.folder, "merge-base", start, tip, accepted=(0, 1))):
            raise NoHistory("the two have no commit in common in the clone, which may be shallow")
        commits = not_picked(self._log(f"{start}..{tip}"), self._log(f"{tip}..{start}"))
        upstream = (line.split()[0] for line in git(self.folder, "remote", "-v").splitlines() if _UPSTREAM.search(line))
        remotes = [f"--remotes={name}" for name in upstream]
        is_public = bool(remotes) and not git(self.folder, "rev-list", "-1", tip, "--not", *remotes)
        return Span(base, tip, commits, is_estimate, is_public)

    def files(self, commit: str) -> Sequence[str]:
        return git(self.folder, "ls-tree", "-r", "--name-only", commit).splitlines()

    def touching(self, span: Span, path: str) -> Collection[str]:
        listed = git(self.folder, "rev-list", "--full-history", f"{span.base}..{span.tip}", "--", f":(literal){path}")
        return listed.split()

    def place(self, label: str) -> tuple[Sequence[str], bool]:
        """The commits that a build may be from, oldest first, and whether a hash or a tag says so."""
        if label not in self._places:
            self._places[label] = self._place(label)
        return self._places[label]

    def _place(self, label: str) -> tuple[Sequence[str], bool]:
        if (named := commit_in(label)) and (commit := commit_named(self.folder, named)):
            return [commit], True
        tag = commit_named(self.folder, f"refs/tags/v{label}") if is_release(label) else None
        blobs = blobs_of(package) if (package := self._package_of(label)) else frozenset()
        share = share_at(self.folder, tag, blobs) if tag else 0
        matches = best_matches(self.folder, blobs) if blobs and share < TAGGED_SHARE else []
        if matches and share_at(self.folder, matches[0], blobs) > share:
            return matches, False
        if tag:
            return [tag], True
        raise NoHistory(f"the clone has no tag or commit for {label}, and `git fetch --tags` may bring one")

    def _log(self, revisions: str) -> list[Commit]:
        lines = git(self.folder, "log", "--no-merges", "--format=%H %s", revisions, "--").split("\n")
        return [Commit(*line.partition(" ")[::2]) for line in lines if line]
