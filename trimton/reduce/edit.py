"""Changes to a program's text, as data, so that several can be tried as one."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Patch:
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Edit:
    patches: tuple[Patch, ...]
    # Says "the same idea" after other edits have moved or changed the text, so that a failure is not repeated.
    key: Hashable
    drops_orphans: bool = True


def splice(text: str, edits: Iterable[Edit]) -> str:
    """Edits may share a patch, which is then applied once. Insertions at one place keep their order."""
    patches = dict.fromkeys(patch for edit in edits for patch in edit.patches)
    pieces, position = [], 0
    for patch in sorted(patches, key=lambda patch: (patch.start, patch.end)):
        pieces += [text[position : patch.start], patch.text]
        position = patch.end
    return "".join([*pieces, text[position:]])


def first_compatible(edits: Sequence[Edit], count: int) -> list[Edit]:
    """Up to `count` edits, in order, without those that touch text already taken by an earlier one."""
    taken = bytearray(2 * max((patch.end for edit in edits for patch in edit.patches), default=0) + 2)
    chosen: list[Edit] = []
    patches: set[Patch] = set()
    for edit in edits:
        fresh = [patch for patch in edit.patches if patch not in patches]
        if not fresh or any(_collides(patch, taken) for patch in fresh):
            continue
        for patch in fresh:
            _take(patch, taken)
        patches.update(fresh)
        chosen.append(edit)
        if len(chosen) == count:
            break
    return chosen


# `taken` has a cell for each character (odd) and for each gap between two (even), where an insertion goes.
_REPLACED, _INSERTED = 1, 2


def _collides(patch: Patch, taken: bytearray) -> bool:
    if patch.start == patch.end:
        return taken[2 * patch.start] == _REPLACED
    return any(taken[2 * patch.start + 1 : 2 * patch.end])


def _take(patch: Patch, taken: bytearray) -> None:
    if patch.start == patch.end:
        taken[2 * patch.start] = _INSERTED
    else:
        taken[2 * patch.start + 1 : 2 * patch.end] = bytes([_REPLACED]) * (2 * (patch.end - patch.start) - 1)
