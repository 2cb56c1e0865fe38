"""A value of a batch of programs, and how each type is held."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from .parser import Type, Unsupported

UNKNOWN = np.uint32(1)  # the other bits of a lane's marks are given out as a launch runs
CLEAR = np.uint32(0)

MANTISSAS = {"f64": 52, "f32": 23, "f16": 10, "bf16": 7, "f8E4M3FN": 3, "f8E5M2": 2, "f8E4M3FNUZ": 3, "f8E5M2FNUZ": 2}
# They are held as float32, and rounded by torch.
_NARROW = {"f16": "float16", "bf16": "bfloat16", "f8E4M3FN": "float8_e4m3fn", "f8E5M2": "float8_e5m2"}
_NARROW |= {"f8E4M3FNUZ": "float8_e4m3fnuz", "f8E5M2FNUZ": "float8_e5m2fnuz"}
_HELD = {"i1": "bool", "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "f32": "f4", "f64": "f8"}
_HELD |= dict.fromkeys(_NARROW, "f4")


class Lanes:
    """The first axis is the programs'. An axis along which nothing varies may have length 1."""

    __slots__ = ("data", "marks")

    def __init__(self, data: Any, marks: Any = None) -> None:
        self.data = data
        self.marks = marks  # None where no lane has any

    def moved(self, move: Any) -> Lanes:
        return Lanes(move(self.data), None if self.marks is None else move(self.marks))

    def spread(self, shape: tuple[int, ...]) -> Lanes:
        return self.moved(lambda array: np.broadcast_to(array, array.shape[:1] + shape))

    def has(self, bits: Any) -> Any:
        return np.False_ if self.marks is None else self.marks & bits != 0

    @property
    def marks_or_none(self) -> Any:
        return CLEAR if self.marks is None else self.marks

    @property
    def is_all_unknown(self) -> bool:
        return self.marks is not None and self.marks.size == 1 and self.marks.item() == UNKNOWN


def marked(data: Any, marks: Any) -> Lanes:
    if marks is None or not marks.any():
        return Lanes(data)
    return Lanes(data, marks.reshape(marks.shape + (1,) * (data.ndim - marks.ndim)))


def joined(values: Any) -> Any:
    marks = None
    for value in values:
        if value.marks is not None:
            marks = value.marks if marks is None else marks | value.marks
    return marks


def unknown(kind: Type) -> Lanes:
    shape = (1,) * (len(kind.shape) + 1)
    return Lanes(np.zeros(shape, held(kind)), np.full(shape, UNKNOWN))


def chosen(condition: Any, first: Lanes, second: Lanes) -> Lanes:
    """`condition` may have only the programs' axis."""
    condition = condition.reshape(condition.shape + (1,) * (first.data.ndim - condition.ndim))
    data = np.where(condition, first.data, second.data)
    if first.marks is None and second.marks is None:
        return Lanes(data)
    return marked(data, np.where(condition, first.marks_or_none, second.marks_or_none))


def held(kind: Type) -> Any:
    if not kind.is_pointer and kind.element not in _HELD:
        raise Unsupported(f"it computes in {kind.element}")
    return np.dtype("i8" if kind.is_pointer else _HELD[kind.element])


def width_of(element: str) -> int:
    return 1 if element.startswith("f8") else max(1, int(element.lstrip("bfi")) // 8)


def unsigned(data: Any) -> Any:
    return data.view(f"u{data.itemsize}")


def to_bits(data: Any, element: str) -> Any:
    """As integers of the width that it has in memory."""
    if element in _NARROW:
        dtype = getattr(torch, _NARROW[element])
        if dtype.itemsize == 1:  # a card saturates
            data = np.clip(data, -torch.finfo(dtype).max, torch.finfo(dtype).max)
        narrow = torch.from_numpy(np.array(data, np.float32)).to(dtype)
        return narrow.view(torch.int8 if dtype.itemsize == 1 else torch.int16).numpy()
    return data.view(f"i{data.itemsize}")


def from_bits(bits: Any, element: str) -> Any:
    if element in _NARROW:
        return torch.from_numpy(np.array(bits)).view(getattr(torch, _NARROW[element])).float().numpy()
    return bits != 0 if element == "i1" else bits.view(held(Type((), element)))


def rounded(data: Any, kind: Type) -> Any:
    if kind.element in _NARROW:
        return from_bits(to_bits(data, kind.element), kind.element)
    return data.astype(held(kind), copy=False)
