"""What the compiler's frontend found an expression to be."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Tensor:
    """A run-time value. A scalar has no axes."""

    dtype: str  # as source, such as "tl.float16"; of what it points to, for a pointer
    shape: tuple[int, ...] = ()
    pointer: bool = False
    layout: str | None = None  # Gluon only

    @property
    def is_integer(self) -> bool:
        return not self.pointer and "int" in self.dtype and not self.is_mask

    @property
    def is_mask(self) -> bool:
        return not self.pointer and self.dtype.endswith(".int1")


@dataclass(frozen=True)
class Constant:
    source: str


@dataclass(frozen=True)
class Opaque:
    """A descriptor, a block pointer or a tuple: all that is known is which others are like it."""

    name: str


Type = Tensor | Constant | Opaque


def read_type(description: Mapping[str, Any] | None) -> Type | None:
    match description:
        case {"constant": str(source)}:
            return Constant(source)
        case {"opaque": str(name)}:
            return Opaque(name)
        case {"dtype": str(dtype), "shape": list(shape), "pointer": bool(pointer), "layout": layout}:
            return Tensor(dtype, tuple(shape), pointer, layout)
    return None
