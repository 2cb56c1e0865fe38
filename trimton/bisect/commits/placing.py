"""Which commit a build was made from, in a clone that has no tag or hash for it: its Python files tell."""

import hashlib
from collections.abc import Collection
from pathlib import Path

from trimton.bisect.commits.git import git

SOURCES = (
    "python/triton",
    *(f"third_party/{name}/{part}" for name in ("amd", "nvidia") for part in ("backend", "language")),
)
LEAST_SHARE = 0.6  # of a build's files. A release's own branch changes few of them


def blobs_of(package: Path) -> frozenset[str]:
    """The names that git gives to its Python files."""
    contents = (path.read_bytes() for path in package.rglob("*.py") if path.is_file())
    return frozenset(hashlib.sha1(b"blob %d\0%b" % (len(each), each)).hexdigest() for each in contents if each)


def share_at(folder: Path, commit: str, blobs: Collection[str]) -> float:
    present = {line.split()[2] for line in git(folder, "ls-tree", "-r", commit, "--", *SOURCES).splitlines()}
    return len(present.intersection(blobs)) / max(len(blobs), 1)


def best_matches(folder: Path, blobs: Collection[str]) -> list[str]:
    """The commits that have the most of them, oldest first. The count changes only where one comes or goes."""
    options = ("--all", "--raw", "--no-abbrev", "--no-renames", "--root", "--format=%H %P")
    paths: set[str] = set()
    candidates: dict[str, None] = {}
    for line in filter(None, git(folder, "log", *options, "--", *SOURCES).splitlines()):
        if not line.startswith(":"):
            commit, *parents = line.split()
            continue
        change, _, path = line.partition("\t")
        before, after = change.split()[2:4]
        if after in blobs:
            candidates[commit] = None
            paths.add(path)
        if before in blobs:
            candidates[parents[0]] = None
    questions = "".join(f"{commit}:{path}\n" for commit in candidates for path in paths)
    answers = git(folder, "cat-file", "--batch-check=%(objectname)", "--buffer", text=questions).splitlines()
    counts = {
        commit: len({*answers[at * len(paths) : (at + 1) * len(paths)]}.intersection(blobs))
        for at, commit in enumerate(candidates)
    }
    most = max(counts.values(), default=0)
    if not most or most < LEAST_SHARE * len(blobs):
        return []
    best = {commit for commit, count in counts.items() if count == most}
    return [each for each in git(folder, "rev-list", "--date-order", "--reverse", *best).split() if each in best]
