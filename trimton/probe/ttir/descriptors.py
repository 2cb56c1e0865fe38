"""Tensor descriptors, as the addresses and the mask that they stand for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .lanes import Lanes, joined, marked, width_of
from .parser import Type


@dataclass
class Descriptor:
    base: Lanes
    sizes: list[Lanes]
    strides: list[Lanes]
    pads_with_nan: bool
    data = marks = None  # it stands among the values

    def block_at(self, offsets: list[Lanes], kind: Type) -> tuple[Lanes, Lanes]:
        """A block may leave out leading axes of length 1."""
        rank, lead = len(kind.shape), len(offsets) - len(kind.shape)

        def wide(value: Any) -> Any:
            return value.reshape((-1,) + (1,) * rank)

        address, inside = wide(self.base.data), wide(np.ones(1, bool))
        for axis, (offset, size, stride) in enumerate(zip(offsets, self.sizes, self.strides, strict=True), -lead):
            index = wide(offset.data).astype(np.int64)
            if axis >= 0:
                index = index + np.arange(kind.shape[axis]).reshape((-1,) + (1,) * (rank - 1 - axis))
            address = address + index * wide(stride.data) * width_of(kind.element)
            inside = inside & (index >= 0) & (index < wide(size.data))
        marks = joined([self.base, *offsets, *self.sizes, *self.strides])
        return marked(address, marks), marked(inside, marks)
