"""Ends the compilation of a kernel that could not be loaded. LLVM and ptxas take longest on just those."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import triton

from .card import card
from .watch import watch


class _TooLarge(BaseException):
    """No handler on its way out may take it for a failure of the compiler."""


def check_shared_memory(module: Any) -> None:
    """Only in a trial that looks for this failure. The module has been lowered, so its need is final."""
    if watch.stage == "llir" and (watch.request.stop_after or {}).get("stage") == "load" and not watch.request.real:
        needed = module.get_int_attr("ttg.shared") or module.get_int_attr("triton_gpu.shared") or 0
        if needed > card.shared_memory:
            raise _TooLarge(needed)


@contextlib.contextmanager
def as_at_load() -> Iterator[None]:
    try:
        yield
    except _TooLarge as error:
        raise triton.OutOfResources(*error.args, card.shared_memory, "shared memory") from None
