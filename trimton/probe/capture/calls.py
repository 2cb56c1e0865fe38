"""The calls on a host error's stack, written so that each can be made directly."""

from __future__ import annotations

import contextlib
import inspect
import traceback
from pathlib import Path
from types import FrameType, TracebackType

from .literals import Literals, Unwritable

MAX_CALL_CHARACTERS = 2000


def direct_calls(trace: TracebackType | None) -> list[str]:
    """Innermost first, for the script's own top-level functions whose arguments can be written out."""
    calls = []
    for frame, _ in traceback.walk_tb(trace):
        function = frame.f_globals.get(frame.f_code.co_name)
        if function is not None and Path(frame.f_code.co_filename).is_relative_to(Path.cwd()):
            with contextlib.suppress(Unwritable, KeyError, RuntimeError, RecursionError):
                calls.append(_call(frame))
    return [call for call in reversed(calls) if len(call) <= MAX_CALL_CHARACTERS]


def _call(frame: FrameType) -> str:
    code, literals = frame.f_code, Literals()
    values = [literals.source(frame.f_locals[name]) for name in code.co_varnames[: code.co_argcount]]
    call = f"{code.co_name}({', '.join(values)})"
    statement = f"list({call})" if code.co_flags & inspect.CO_GENERATOR else call
    return "\n".join([*sorted(literals.imports), statement])
