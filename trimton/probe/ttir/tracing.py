"""Follows values through a kernel, to say which of its lines is behind a fault or a wrong result."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from .blocks import simple_combiner
from .elementwise import RELATIONS, ufunc_of
from .findings import LOADED, PADDING, WRAPPED, Findings
from .kernel import Kernel, line_at, users_location
from .lanes import Lanes, marked
from .parser import Operation

SHOWN_LANES = 8
_LOGIC = ("arith.andi", "arith.ori", "arith.xori", "tt.broadcast", "tt.splat")
_NEUTRAL = {np.add: 0, np.multiply: 1, np.fmax: -np.inf, np.maximum: -np.inf, np.fmin: np.inf, np.minimum: np.inf}


def follow(
    operation: Operation, operands: list[Lanes], result: Lanes, active: Any, kernel: Kernel, findings: Findings
) -> Lanes:
    """`active` is None within a reduction."""
    if active is None:
        return result
    if findings.is_alone and operation.name in ("arith.addi", "arith.subi", "arith.muli"):
        return _with_overflow(operation, operands, result, findings)
    if findings.traces and operation.types[-1].is_float:
        _note_first_not_finite(operation, operands, result, active, findings)
    if result.marks is not None and findings.masks[PADDING] and len(operands) == 2:
        return _accumulated(operation, operands, result, kernel, findings)
    return result


def _with_overflow(operation: Operation, operands: list[Lanes], result: Lanes, findings: Findings) -> Lanes:
    if result.data.dtype != np.int32:
        return result
    exact = ufunc_of(operation)(*(each.data for each in operands), dtype=np.int64)
    if not (wraps := (exact != result.data) & ~result.has(findings.doubts)).any():
        return result
    findings.hazards.add(WRAPPED)
    return marked(result.data, result.marks_or_none | wraps * findings.bit(WRAPPED, operation))


def _note_first_not_finite(
    operation: Operation, operands: list[Lanes], result: Lanes, active: Any, findings: Findings
) -> None:
    """A NaN counts unless an operand is one, and an infinity unless an operand is not finite."""
    if np.isfinite(result.data).all():
        return
    new = ~np.isfinite(result.data) & active.reshape((-1,) + (1,) * (result.data.ndim - 1))
    for each in operands:
        new = new & (np.isfinite(each.data) | (np.isnan(result.data) & ~np.isnan(each.data)))
    if (new & ~result.has(findings.doubts | findings.masks[PADDING])).any():
        findings.add_clue("not finite", operation, weight=0)


def _accumulated(
    operation: Operation, operands: list[Lanes], result: Lanes, kernel: Kernel, findings: Findings
) -> Lanes:
    """Padding that leaves a loop's running total as it was does not get into it."""
    carried = [value in kernel.accumulators for value in operation.operands]
    if sum(carried) != 1 or ufunc_of(operation) not in _NEUTRAL:
        return result
    total, padding = operands[carried.index(True)], findings.masks[PADDING]
    return marked(result.data, result.marks & ~((result.data == total.data) * (padding & ~total.marks_or_none)))


def past_reduction(operation: Operation, operands: list[Lanes], active: Any, findings: Findings) -> list[Lanes]:
    """Notes padding that changes the result of a row which also has real lanes. Only whole rows stay padding."""
    axis, padding = operation.number("axis") + 1, findings.masks[PADDING]
    value, ufunc = operands[0].spread(operation.types[0].shape), simple_combiner(operation)
    if ufunc in _NEUTRAL and operation.types[0].is_float and (padded := value.has(padding)).any():
        whole = ufunc.reduce(value.data, axis)
        real = ufunc.reduce(np.where(padded, np.float32(_NEUTRAL[ufunc]), value.data), axis)
        rows = (
            active.reshape((-1,) + (1,) * (whole.ndim - 1)) & ~padded.all(axis) & ~value.has(findings.doubts).any(axis)
        )
        if (changed := rows & ~np.isclose(whole, real, 1e-4, 0, equal_nan=True)).any():
            load = findings.marked_by(PADDING, value.marks)[0]
            findings.add_clue("padding", operation, int(changed.sum()), subject=line_at(users_location(load)))
    return [_whole_rows_only(each, axis, padding) for each in operands]


def _whole_rows_only(value: Lanes, axis: int, padding: Any) -> Lanes:
    if value.marks is None:
        return value
    return marked(value.data, value.marks & (~padding | np.bitwise_and.reduce(value.marks, axis, keepdims=True)))


def comparisons_behind(
    assertion: Operation, failing: Any, values: Mapping[int, Any], kernel: Kernel, findings: Findings
) -> tuple[list[str], str | None]:
    """Those that its failing lanes made, which tell this failure from another; and the one that is to blame."""
    made: set[str] = set()
    untrue: list[tuple[bool, str]] = []
    pending = [kernel.definitions.get(assertion.operands[0])] if findings.is_alone else []
    for each in pending:
        if each and each.name in _LOGIC:
            pending += map(kernel.definitions.get, each.operands)
        elif each and each.name in ("arith.cmpi", "arith.cmpf") and each.keyword[-2:] in RELATIONS:
            parts = [values[value] for value in (*each.operands, *each.results)]
            with contextlib.suppress(ValueError):  # its lanes are not the assert's
                left, right, holds, lanes = np.broadcast_arrays(*(part.data for part in parts), failing)
                for at in np.flatnonzero(lanes)[:SHOWN_LANES]:
                    made.add(text := f"{left.flat[at]} {RELATIONS[each.keyword[-2:]]} {right.flat[at]}")
                    untrue += [] if holds.flat[at] else [(not parts[2].has(findings.masks[LOADED]).any(), text)]
    return sorted(made), min(untrue, key=lambda each: each[0])[1] if untrue else None
