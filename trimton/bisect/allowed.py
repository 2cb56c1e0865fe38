"""TRIMTON_RELEASES: the releases that bisection may use."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from packaging.version import InvalidVersion, Version

SETTING = "TRIMTON_RELEASES"


def allowed_releases(known: Sequence[str], cached: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those of `known` that the setting leaves, and what a report has to say about it."""
    words = re.findall(r"""[^\s,;'"]+""", os.environ.get(SETTING, "").lower())
    meanings = {word: _meaning(word, known, cached) for word in words}
    allowed = [release for release in known if not words or any(release in named for named in meanings.values())]
    notes = [f"{SETTING} names {word}, which is no release that can be had." for word in words if not meanings[word]]
    if len(allowed) < len(known):
        notes.append(f"{SETTING} limits the releases, so a boundary may lie at one that is not listed.")
    return allowed, notes


def _meaning(word: str, known: Sequence[str], cached: Sequence[str]) -> Sequence[str]:
    with suppress(InvalidVersion):
        return [release for release in known if Version(release) == Version(word)]
    return {"newest": known[-1:], "cached": cached}.get(word, ())
