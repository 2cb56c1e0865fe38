"""A launch's arguments as the values of its compiled kernel's parameters."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from ..interpreter.arguments import Arguments
from ..simulated.contents import contents
from .buffers import Buffer
from .descriptors import Descriptor
from .kernel import Kernel
from .lanes import Lanes, held, rounded
from .memory import SPAN
from .parser import DESCRIPTOR, Type, Unsupported

_MISFIT = "its arguments are of a kind that is not known"


class Binding:
    def __init__(self, arguments: Arguments, source: Any, kernel: Kernel) -> None:
        """`source` is what the compiler was given."""
        self._arguments = arguments
        self.buffers = [
            Buffer(storage, (number + 1) * SPAN, contents.is_unknown(storage.raw))
            for number, storage in enumerate(arguments.storages)
        ]
        self.by_position: dict[int, Buffer] = {}
        kinds = kernel.entry.types
        given = list(_passed(arguments, source, keeps_descriptors=DESCRIPTOR in kinds))
        if len(given) != len(kinds):
            raise Unsupported(_MISFIT)
        self.values = [self._value(at, *pair) for at, pair in enumerate(zip(given, kinds, strict=True))]

    def _value(self, position: int, given: Any, kind: Type) -> Any:
        if kind == DESCRIPTOR:
            sizes, strides = ([Lanes(np.array([n])) for n in each] for each in (given.shape, given.strides))
            base = self._pointer(position, given.base)
            return Descriptor(base, sizes, strides, getattr(given, "padding", None) == "nan")
        if kind.is_pointer:
            return self._pointer(position, given if isinstance(given, torch.Tensor) else getattr(given, "base", None))
        if not isinstance(given, int | float) or (isinstance(given, float) and not kind.is_float):
            raise Unsupported(_MISFIT)
        return Lanes(rounded(np.array([given], float), kind) if kind.is_float else np.array([given]).astype(held(kind)))

    def _pointer(self, position: int, tensor: Any) -> Lanes:
        if not isinstance(tensor, torch.Tensor):
            raise Unsupported(_MISFIT)
        number, start = self._arguments.locate(tensor)
        buffer = self.by_position[position] = self.buffers[number]
        last = sum((size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True))
        stop = start + (last + 1) * tensor.element_size()
        buffer.viewed = (min(buffer.viewed[0], start), max(buffer.viewed[1], stop))
        return Lanes(np.array([buffer.address + start]))


def _passed(arguments: Arguments, source: Any, keeps_descriptors: bool) -> Iterator[Any]:
    """Releases name a parameter by its position, its name or its path."""
    for position, (name, value) in enumerate(arguments.values.items()):
        kind = source.signature.get(name, source.signature.get(position))
        if kind and not source.constants.keys() & {position, name, (position,)}:
            yield from _flat(value, kind, keeps_descriptors)


def _flat(value: Any, kind: Any, keeps_descriptors: bool) -> Iterator[Any]:
    if isinstance(kind, tuple):
        for item, own in zip(value, kind, strict=True):
            yield from _flat(item, own, keeps_descriptors)
    elif kind.startswith("tensordesc"):
        # Where the GPU has no descriptors, one is passed as its parts.
        parts = (value.base, *value.shape, *value.strides, getattr(value, "padding", None) == "nan")
        yield from (*([value] if keeps_descriptors else parts), *value.shape, *value.strides)
    elif kind != "constexpr":
        yield value
