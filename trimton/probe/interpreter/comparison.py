"""Whether what the GPU wrote differs from what the interpreter wrote by more than rounding explains."""

from __future__ import annotations

import math
from typing import Any

import torch

from ..reports import Difference
from ..tolerances import LEAST_TOLERANCE, STRAY_INTEGERS, relative_tolerance
from .arguments import Storage
from .buffers import Buffer, distinct
from .memory import Memory


def first_difference(memory: Memory, after: list[Storage]) -> Difference | None:
    pairs = zip(memory.buffers, after, strict=True)
    found = (difference(memory, buffer, storage, distinct(buffer.outputs)) for buffer, storage in pairs)
    return next(filter(None, found), None)


def difference(memory: Memory, buffer: Buffer, after: Storage, elements: Any) -> Difference | None:
    """At the element that is furthest off."""
    if not len(elements):
        return None
    expected, actual = buffer.values(elements), Buffer(after).values(elements)
    relative, absolute = tolerances(memory, expected)
    wrong = ~torch.isclose(actual.double(), expected.double(), relative, absolute, equal_nan=True)
    rounds = not expected.is_floating_point() and memory.findings.coarsest < 52
    if wrong.sum() <= (STRAY_INTEGERS * len(elements) if rounds else 0):
        return None
    worst = int(((actual.double() - expected.double()).abs().nan_to_num(0) + 1).mul(wrong).argmax())
    element = int(elements[worst])
    program = memory.programs[buffer.writer[element] - 1]
    line = next(
        line for each, line in zip(buffer.outputs[::-1], buffer.storing_lines[::-1], strict=True) if element in each
    )
    values = (expected[worst].item(), actual[worst].item())
    return Difference(buffer.name, element, program, *values, relative, absolute, line)


def tolerances(memory: Memory, expected: Any) -> tuple[float, float]:
    """The absolute one follows the size of the values, since a sum may cancel to nearly nothing."""
    if not expected.is_floating_point():
        return 0, int("floats become integers" in memory.findings.hazards)
    own = -round(math.log2(torch.finfo(expected.dtype).eps))
    relative = relative_tolerance(min(memory.findings.coarsest, own))
    typical = expected.double().nan_to_num(0, 0, 0).abs().mean().item()
    return _short(relative), _short(relative * max(typical, LEAST_TOLERANCE))


def _short(number: float) -> float:
    return float(f"{number:.1g}")
