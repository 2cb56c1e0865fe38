"""Operations that move lanes about, or combine them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from .elementwise import ufunc_of
from .lanes import CLEAR, UNKNOWN, Lanes, from_bits, held, joined, marked, rounded, unknown, width_of
from .parser import Operation

Combine = Callable[[list[Lanes]], list[Lanes]]  # a region, given its arguments
_CONSTANT = re.compile(r" (?:\{.*?\} )?(?:dense<)?(true|false|0x\w+|[-+.\deE]+)[> ]")


def constant(operation: Operation) -> Lanes:
    if not (found := _CONSTANT.match(operation.text + " ")):
        return unknown(operation.types[-1])
    if not operation.types:
        return Lanes(np.array([found[1] == "true"]))
    kind, text = operation.types[-1], found[1]
    if text.startswith("0x"):
        width = width_of(kind.element)
        data = from_bits(np.array([int(text, 16)], f"u{width}").view(f"i{width}"), kind.element)
    else:
        data = rounded(np.array([text == "true" if text.isalpha() else (float if kind.is_float else int)(text)]), kind)
    return Lanes(data.reshape((1,) * (len(kind.shape) + 1)))


def make_range(operation: Operation) -> Lanes:
    return Lanes(np.arange(operation.number("start"), operation.number("end"), dtype=np.int32)[None])


def splat(operation: Operation, value: Lanes) -> Lanes:
    return value.moved(lambda array: array.reshape((-1,) + (1,) * len(operation.types[-1].shape)))


def expand_dims(operation: Operation, value: Lanes) -> Lanes:
    axis = operation.number("axis") + 1
    return value.moved(lambda array: np.expand_dims(array, axis))


def reshape(operation: Operation, value: Lanes) -> Lanes:
    shape = operation.types[-1].shape
    return value.spread(operation.types[0].shape).moved(lambda array: array.reshape(array.shape[:1] + shape))


def trans(operation: Operation, value: Lanes) -> Lanes:
    order = [int(axis) + 1 for axis in (operation.attribute("order") or "1, 0").split(",")]
    return value.moved(lambda array: array.transpose(0, *order))


def _together(values: list[Lanes], shape: tuple[int, ...]) -> list[Lanes]:
    """All with the whole shape, and all or none with marks."""
    count = max(len(array) for value in values for array in (value.data, value.marks) if array is not None)
    any_marks = any(value.marks is not None for value in values)
    filled = (Lanes(value.data, value.marks_or_none if any_marks else None) for value in values)
    return [value.moved(lambda array: np.broadcast_to(array, (count, *shape))) for value in filled]


def _merged(merge: Any, values: list[Lanes], axis: int) -> Lanes:
    if all(value.marks is None for value in values):
        return Lanes(merge([value.data for value in values], axis))
    marks = [np.broadcast_to(value.marks_or_none, value.data.shape) for value in values]
    return Lanes(merge([value.data for value in values], axis), merge(marks, axis))


def join(operation: Operation, *values: Lanes) -> Lanes:
    return _merged(np.stack, _together(list(values), operation.types[0].shape), -1)


def cat(operation: Operation, *values: Lanes) -> Lanes:
    return _merged(np.concatenate, _together(list(values), operation.types[0].shape), 1)


def split(_operation: Operation, value: Lanes) -> list[Lanes]:
    return [value.moved(lambda array: array[..., 0]), value.moved(lambda array: array[..., -1])]


def gather(operation: Operation, source: Lanes, indices: Lanes) -> Lanes:
    axis, shape = operation.number("axis") + 1, operation.types[0].shape
    places = indices.spread(operation.types[1].shape).data
    inside = (places >= 0) & (places < shape[axis - 1])
    taken = source.spread(shape).moved(lambda array: np.take_along_axis(array, places * inside, axis))
    return marked(taken.data, taken.marks_or_none | indices.marks_or_none | ~inside * UNKNOWN)


def histogram(operation: Operation, values: Lanes, mask: Lanes | None = None) -> Lanes:
    hits = values.spread(operation.types[0].shape).data[..., None] == np.arange(operation.types[-1].size)
    marks = joined([values, *([mask] if mask else [])])
    counts = (hits & mask.data[..., None] if mask else hits).sum(1, dtype=np.int32)
    return marked(counts, None if marks is None else np.full((1, 1), UNKNOWN))


PLAIN: dict[str, Callable[..., Any]] = {
    "arith.constant": constant,
    "tt.broadcast": lambda _operation, value: value,
    "tt.unsplat": lambda _operation, value: value.moved(lambda array: array.reshape(-1)),
    **{f"tt.{each.__name__}": each for each in (make_range, splat, expand_dims, reshape, trans, join, cat, split)},
    "tt.gather": gather,
    "tt.histogram": histogram,
}


def dot(operation: Operation, left: Lanes, right: Lanes, total: Lanes, doubts: Any, padding: Any) -> Lanes:
    """A lane that is in doubt taints a sum unless it meets a zero. Padding stays where a whole row or column is."""
    kind = operation.types[-1]
    if left.is_all_unknown or right.is_all_unknown:
        return unknown(kind)
    left, right = left.spread(operation.types[0].shape), right.spread(operation.types[1].shape)
    exact = held(kind) if kind.is_float else np.float64
    product = np.matmul(np.ascontiguousarray(left.data, exact), np.ascontiguousarray(right.data, exact))
    marks = total.marks_or_none
    for own, other, axis in ((left, right, -1), (right, left, -2)):
        if own.marks is None:
            continue
        marks = marks | np.bitwise_and.reduce(own.marks, axis, keepdims=True) & padding
        for bit in bits_in(own.marks & doubts):
            counts = ((other.data != 0) | other.has(doubts)) & ~(other.has(UNKNOWN) & (bit != UNKNOWN))
            pair = [own.has(bit).astype(np.float32), counts.astype(np.float32)]
            marks = marks | (np.matmul(*(pair if axis == -1 else pair[::-1])) > 0) * bit
    return marked(rounded((product if kind.is_float else product.astype(np.int64)) + total.data, kind), marks)


def bits_in(marks: Any) -> list[Any]:
    present = int(np.bitwise_or.reduce(marks, axis=None, initial=CLEAR))
    return [np.uint32(1 << at) for at in range(present.bit_length()) if present >> at & 1]


def simple_combiner(operation: Operation) -> Any:
    body = operation.regions[0].operations
    return ufunc_of(body[0]) if len(body) == 2 and sorted(body[0].operands) == operation.regions[0].arguments else None


def reduce(operation: Operation, values: list[Lanes], combine: Combine) -> list[Lanes]:
    axis, kind = operation.number("axis") + 1, operation.types[0]
    if ufunc := simple_combiner(operation):
        data, marks = values[0].spread(kind.shape).data, values[0].marks
        data = rounded(ufunc.reduce(data, axis, dtype=data.dtype), kind)
        return [marked(data, None if marks is None else np.bitwise_or.reduce(marks, axis))]
    rows = _along(values, kind.shape, axis)
    while len(rows[0].data) > 1:
        rows = _combined(combine, _sliced(rows, slice(0, None, 2)), _sliced(rows, slice(1, None, 2)))
    return [each.moved(lambda array: np.moveaxis(array[0], -1, 0)) for each in rows]


def scan(operation: Operation, values: list[Lanes], combine: Combine) -> list[Lanes]:
    axis, kind = operation.number("axis") + 1, operation.types[0]
    order = slice(None, None, -1 if operation.attribute("reverse") == "true" else 1)
    rows, step = _sliced(_along(values, kind.shape, axis), order), 1
    while step < kind.shape[axis - 1]:
        later = _combined(combine, _sliced(rows, slice(-step)), _sliced(rows, slice(step, None)))
        pairs = zip(_sliced(rows, slice(step)), later, strict=True)
        rows, step = [_merged(np.concatenate, list(pair), 0) for pair in pairs], 2 * step
    return [each.moved(lambda array: np.moveaxis(array, (0, -1), (axis, 0))) for each in _sliced(rows, order)]


def _along(values: list[Lanes], shape: tuple[int, ...], axis: int) -> list[Lanes]:
    """That axis first, and the programs' last, where a scalar from outside the region meets it."""
    return [each.moved(lambda array: np.moveaxis(array, (axis, 0), (0, -1))) for each in _together(values, shape)]


def _sliced(values: list[Lanes], part: slice) -> list[Lanes]:
    return [each.moved(lambda array: array[part]) for each in values]


def _combined(combine: Combine, first: list[Lanes], second: list[Lanes]) -> list[Lanes]:
    results = combine([*first, *second])
    shape = np.broadcast_shapes(first[0].data.shape, *(each.data.shape for each in results))
    return [each.moved(lambda array: np.broadcast_to(array, shape)) for each in results]
