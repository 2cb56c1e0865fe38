"""A Triton, and what it runs with."""

import re
from dataclasses import dataclass
from pathlib import Path

from packaging.version import InvalidVersion, Version


@dataclass(frozen=True)
class Build:
    """One Triton. Trials, observations and results name it by its label, so the label alone gives its order."""

    label: str  # "3.6.0" only for that release. Any other build has a suffix, as in "3.6.0+git1a2b3c4"
    id: str  # of its code: equal for two installs of one wheel, and changed by an edit or a rebuild
    folder: Path | None = None  # holds the `triton` package; None where the interpreter finds it by itself

    @property
    def is_release(self) -> bool:
        return is_release(self.label)

    @property
    def order(self) -> Version:
        return build_order(self.label)


@dataclass(frozen=True)
class Toolchain:
    build: Build
    torch: str | None  # its version
    python: Path
    packages: tuple[Path, ...] = ()  # folders with what the interpreter lacks, and with the case's requirements

    @property
    def release(self) -> str:
        return self.build.label

    @property
    def triton(self) -> Path | None:
        return self.build.folder


def build_order(label: str) -> Version:
    """The key to sort labels by. A build comes just after the release that it is named after; no version, first."""
    try:
        return Version(label)
    except InvalidVersion:
        return Version("0.dev0")


def history_order(label: str) -> tuple[tuple[int, ...], bool, Version]:
    """By Triton's main branch, which keeps a series' number after that series' releases have branched off."""
    version = build_order(label)
    return version.release[:2], bool(version.local) and not version.is_prerelease, version


def commit_in(label: str) -> str | None:
    """The start of its hash, as Triton's and PyTorch's builds write it into a version."""
    found = re.search(r"[+.]git([0-9a-f]{4,40})\b|\+([0-9a-f]{10})$", label)
    return found and (found[1] or found[2])


def starts_with_hash(local: str | None) -> bool:
    """Such a suffix of a version gives no order."""
    first = (local or "").partition(".")[0]
    return bool(re.fullmatch(r"(git|local)?[0-9a-f]{7,}", first)) and not first.isdigit()


def is_release(label: str) -> bool:
    """Only a release can be upgraded to, be said to fix something, or have a tag."""
    version = build_order(label)
    return not (version.local or version.is_prerelease)
