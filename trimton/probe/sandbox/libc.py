"""System calls that the standard library does not wrap."""

from __future__ import annotations

import ctypes
import os
import platform
from typing import Any

from .syscall_numbers import ARCHITECTURES, NUMBERS

_libc = ctypes.CDLL(None, use_errno=True)


def number(name: str) -> int | None:
    """None for an old call that this architecture never had."""
    return NUMBERS[name][list(ARCHITECTURES).index(platform.machine())]


def syscall(name: str, *arguments: Any) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in (number(name), *arguments)]
    result: int = _libc.syscall(*words)
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
    return result


def prctl(option: int, first: int, second: int = 0) -> None:
    syscall("prctl", option, first, second, 0, 0)
