"""Atomic updates, applied in the order of their lanes."""

from __future__ import annotations

from typing import Any

import numpy as np

from .lanes import unsigned
from .parser import Operation, Unsupported

_UPDATES: dict[str, Any] = {"add": np.add, "fadd": np.add, "max": np.maximum, "min": np.minimum}
_UPDATES |= {"umax": np.maximum, "umin": np.minimum, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
MOST_IN_TURN = 1 << 18


def updated(operation: Operation, cells: Any, slots: Any, operands: list[Any], is_used: bool) -> Any:
    """Changes `cells`, and gives what each lane saw in its slot."""
    name, values, seen = operation.keyword, operands[-1], cells[slots]
    if name in ("umax", "umin"):
        cells, values = unsigned(cells), unsigned(np.array(values))
    update = _UPDATES.get(name) if operation.name == "tt.atomic_rmw" else None
    if update and (not is_used or len(cells) == len(slots)):
        update.at(cells, slots, values)
        return seen
    if len(slots) > MOST_IN_TURN:
        raise Unsupported("too many of its atomics meet")
    for lane, slot in enumerate(slots.tolist()):
        seen.view(cells.dtype)[lane] = old = cells[slot]
        if operation.name == "tt.atomic_rmw" or old == operands[0][lane]:
            cells[slot] = update(old, values[lane]) if update else values[lane]
    return seen
