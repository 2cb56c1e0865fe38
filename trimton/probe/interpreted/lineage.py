"""Where what a storage holds came from: which kernels, which random draws, and who first wrote its extreme integers."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..detections import Clue, Writer
from ..launches import Origin
from ..simulated.marks import mark, mark_of

FAR = 16  # times the spread of the other values, beyond which one is out of the ordinary
SAMPLED = 4096


@dataclass(frozen=True)
class Step:
    """A launch."""

    origin: Origin
    clues: tuple[Clue, ...] = ()  # the most telling first


@dataclass(frozen=True)
class Extreme:
    value: int
    is_odd: bool
    writer: Writer  # of this value, or of the odd one that it was computed from


@dataclass(frozen=True)
class Lineage:
    steps: Mapping[str, Step] = field(default_factory=dict)  # by kernel, the latest last
    coarsest: int = 52  # the fewest bits of mantissa on the way
    is_stepwise: bool = False
    is_random: bool = False  # by a kernel's own generator, or by how ties are broken
    draws: int = 0  # a bit for each tensor of the GPU's random numbers, which are not a card's
    extremes: tuple[Extreme, ...] = ()  # of integers: the least and the greatest


_NONE = Lineage()


def lineage_of(tensor: Any) -> Lineage:
    found: Any = mark_of(tensor, "lineage")
    return found or _NONE


def set_lineage(tensor: Any, lineage: Any) -> None:
    mark(tensor, "lineage", lineage)


def merged(parents: Iterable[Lineage]) -> Lineage:
    """Without their extremes."""
    return functools.reduce(_merge, parents, _NONE)


def _merge(first: Lineage, second: Lineage) -> Lineage:
    if second is _NONE:
        return first
    steps = dict(first.steps)
    for kernel, step in second.steps.items():
        earlier = steps.pop(kernel, step)
        steps[kernel] = step if step.clues or not earlier.clues else earlier
    flags = (first.is_stepwise or second.is_stepwise, first.is_random or second.is_random)
    return Lineage(steps, min(first.coarsest, second.coarsest), *flags, first.draws | second.draws)


def is_odd(value: int, values: Any) -> bool:
    """Far from nearly all the others, or negative among indices."""
    sample = values.ravel()[:: max(1, values.size // SAMPLED)]
    low, high = np.percentile(sample, (25, 90) if value > 0 else (10, 75)).tolist()
    return bool(value < 0 <= low or not low - FAR * (high - low + 1) <= value <= high + FAR * (high - low + 1))


def with_extremes(
    lineage: Lineage,
    written: list[tuple[int, Callable[[], Writer]]],
    values: Any,
    parents: list[Lineage],
    before: Lineage = _NONE,
) -> Lineage:
    """`written` are the least and the greatest new value, among all the `values` that the storage now holds."""
    extremes = []
    for side, (value, writer) in enumerate(written):
        kept = before.extremes[side:][:1]
        if kept and (operator.le, operator.ge)[side](kept[0].value, value):
            extremes.append(kept[0])
            continue
        odd, earlier = is_odd(value, values), [each for parent in parents for each in parent.extremes]
        same = [each for each in earlier if each.value == value] or [each for each in earlier if odd and each.is_odd]
        extremes.append(Extreme(value, odd, same[0].writer if same else writer()))
    return replace(lineage, extremes=tuple(extremes))


def writer_of(value: int, lineage: Lineage, values: Any) -> Writer | None:
    exact = [each for each in lineage.extremes if each.value == value]
    alike = [each for each in lineage.extremes if each.is_odd and (each.value < 0) == (value < 0)]
    found = exact or (alike if is_odd(value, values) else [])
    return found[0].writer if found else None
