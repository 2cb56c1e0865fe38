"""The script's own comparisons. The host does not round as a card does, so only a gross difference is a finding."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.utils._python_dispatch import _disable_current_modes

from ..checks.deciding import Stack, asserted_outcome, decides, stack_now, steers_loop
from ..checks.dependence import dependence
from ..detections import Clue, SharedIndex, WrongValues
from ..launches import Origin, SourceLine
from ..origins import calling_line
from ..simulated.contents import contents
from ..tolerances import STRAY_INTEGERS, relative_tolerance
from ..watch import watch
from .lineage import Lineage, lineage_of, merged

MARGIN = 2  # times the check's own tolerance: with a card's random numbers the error would be another
MOST_VERDICTS = 64
_CLUES = ("race", "not finite", "padding", "outside view")


@contextlib.contextmanager
def on_host() -> Iterator[None]:
    """Out of the simulation's sight."""
    with _disable_current_modes(), torch._C.DisableTorchFunction(), torch.no_grad():
        yield


class Checks:
    def __init__(self) -> None:
        self.held = self.open = 0
        self.is_ahead = False  # of a card, which does not run what a CUDA graph captures
        self.first_wrong: WrongValues | None = None
        # By where each was made, and whether it raises. None stands for one that is no finding if it fails.
        self._verdicts: dict[tuple[Stack, bool], WrongValues | None] = {}

    def holds(
        self, actual: Any, expected: Any, rtol: float, atol: float, is_close: Callable[[], bool], raises: bool
    ) -> bool:
        """One that is asserted and fails by little is taken to hold, so that the script goes on."""
        is_unknown = contents.is_unknown(actual) or contents.is_unknown(expected)
        held = is_close()
        if not (lineage_of(actual).steps or lineage_of(expected).steps):
            return held
        if held:
            self.open += is_unknown
            self.held += not is_unknown
            return True
        stack = stack_now()
        wanted = raises or next((asserted_outcome(file, line) for file, line, _ in stack), None)
        if wanted is False or (wanted is None and steers_loop(stack, raises)):
            return False
        is_unknown = is_unknown or self.is_ahead or dependence.feeds_here()
        wrong = None if is_unknown else judge(actual, expected, rtol, atol, calling_line(watch.project))
        self.first_wrong = self.first_wrong or wrong
        if wanted and not wrong:
            self.open += 1
            return True
        self.note_verdict(wrong, raises)
        return False

    def note_verdict(self, wrong: WrongValues | None, raises: bool = False) -> None:
        """The script has it now."""
        key = stack_now(), raises
        self._verdicts[key] = self._verdicts.pop(key, None) or (None if self.is_ahead else wrong)
        if len(self._verdicts) > MOST_VERDICTS:
            del self._verdicts[next(iter(self._verdicts))]

    def behind(self, error: BaseException) -> list[WrongValues | None]:
        """The comparisons that decided it, the latest first."""
        verdicts = reversed(self._verdicts.items())
        return [wrong for key, wrong in verdicts if decides(*key, error) and not steers_loop(*key)]


def judge(actual: Any, expected: Any, rtol: float, atol: float | None, check: SourceLine | None) -> WrongValues | None:
    sides = [lineage_of(actual), lineage_of(expected)]
    lineage = merged(sides)
    if lineage.is_random or not _share_draws(*sides) or actual.is_complex() or actual.layout != torch.strided:
        return None
    is_float = actual.is_floating_point() or expected.is_floating_point()
    with on_host(), np.errstate(all="ignore"):
        is_wide = torch.float64 in (actual.dtype, expected.dtype) or not is_float
        pair = (each.detach().to(torch.float64 if is_wide else torch.float32).numpy() for each in (actual, expected))
        first, second = np.broadcast_arrays(*pair)
        relative = max(relative_tolerance(lineage.coarsest), MARGIN * rtol) if is_float else MARGIN * rtol
        typical = max(float(np.abs(each[np.isfinite(each)]).sum(dtype=float)) / each.size for each in (first, second))
        # A sum may cancel to nearly nothing, and a float on a boundary may become either integer.
        floor = relative * max(typical, relative) if is_float else float(lineage.coarsest < 52)
        wrong = ~np.isclose(first, second, relative, max(floor, MARGIN * (atol or 0)), equal_nan=True)
        may_flip = lineage.is_stepwise or (not is_float and lineage.coarsest < 52)
        races = any(clue.race for step in lineage.steps.values() for clue in step.clues)
        if (count := int(wrong.sum())) <= (max(1, STRAY_INTEGERS * wrong.size) if may_flip and not races else 0):
            return None
        errors = np.where(wrong, np.nan_to_num(np.abs(first - second), nan=np.inf), -1)
    worst = tuple(map(int, np.unravel_index(errors.argmax(), wrong.shape)))
    origin, clue = _suspect(lineage, is_finite=bool(np.isfinite([first[worst], second[worst]]).all()))
    common = [values[0] for each in (first, second) if count > 1 and len(values := np.unique(each[wrong])) == 1]
    values, shared = (f"{first[worst]:.6g}", f"{second[worst]:.6g}"), list(_shared(wrong))
    return WrongValues(
        origin, check, wrong.shape, count, worst, values, shared, f"{common[0]:g}" if common else None, clue
    )


def _share_draws(first: Lineage, second: Lineage) -> bool:
    """Otherwise the check may rest on a card's own random numbers, or on seeding it twice alike."""
    both = first.draws & second.draws
    return both in (first.draws, second.draws) and bool(first.draws) == bool(second.draws)


def _suspect(lineage: Lineage, is_finite: bool) -> tuple[Origin, Clue | None]:
    """The earliest launch with the most telling clue, or else the last."""
    steps = list(lineage.steps.values())
    for kind in (kind for kind in _CLUES if kind != "not finite" or not is_finite):
        for step in steps:
            if clue := next((each for each in step.clues if each.kind == kind), None):
                return replace(step.origin, failing=clue.line), clue
    return steps[-1].origin, None


def _shared(wrong: Any) -> Iterator[SharedIndex]:
    for axis, size in enumerate(wrong.shape):
        hit = np.flatnonzero(np.moveaxis(wrong, axis, 0).reshape(size, -1).any(1))
        step = int(hit[1] - hit[0]) if len(hit) > 1 else 1
        if len(hit) < size and (np.diff(hit) == step).all() and (len(hit) != 2 or step == 1):
            yield SharedIndex(axis, int(hit[0]), int(hit[-1]), step)
