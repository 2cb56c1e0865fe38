"""Tells an error that only the simulation brings about from one that a real GPU would give too."""

from __future__ import annotations

import dis
import re
import sys
import types

_PROBE = __name__.rpartition(".simulated.")[0]
# They need the real driver, or several devices, or code generation.
_NOT_SIMULATED = re.compile(
    r"torch\.(_C|cuda|accelerator|backends|distributed|(autograd\.)?profiler|_dynamo|_inductor"
    r"|_higher_order_ops|_subclasses|utils\.cpp_extension)\b|triton\.(backends\.\w+\.driver|runtime\.build|common\.build|profiler)\b"
)
_NOT_SIMULATED_WORDS = re.compile(
    r"DID NOT RAISE|Error not raised|non-CUDA tensor|Cannot access accelerator|Expected a 'c(pu|uda)' device"
    r"|Invalid device ordinal|\bCPU\b.*(support|implement)|(support|implement).*\bCPU\b"
)


def is_gap(error: BaseException) -> bool:
    if isinstance(error, AttributeError) and _is_stand_in(getattr(error, "obj", None)):
        return True
    if isinstance(error, ImportError) and _NOT_SIMULATED.match(error.name or ""):
        return True
    origin = _origin(error)
    module = str(origin.tb_frame.f_globals.get("__name__")) if origin else ""
    if origin and module.startswith(f"{_PROBE}.") and not _only_passes_on(origin):
        return True
    is_users = module.partition(".")[0] not in ("torch", "pytest", "_pytest", _PROBE.partition(".")[0])
    is_users &= not str(error).endswith("not raised")  # by unittest
    return bool(_NOT_SIMULATED.match(module) or (not is_users and _NOT_SIMULATED_WORDS.search(str(error))))


def _is_stand_in(value: object) -> bool:
    if isinstance(value, types.ModuleType):
        return value.__name__.startswith(("torch._C", "torch._inductor"))
    return any(str(getattr(each, "__module__", "")).startswith(f"{_PROBE}.") for each in (value, type(value)))


def _origin(error: BaseException) -> types.TracebackType | None:
    """The innermost frame outside the standard library."""
    origin, trace = None, error.__traceback__
    while trace:
        if str(trace.tb_frame.f_globals.get("__name__")).partition(".")[0] not in sys.stdlib_module_names:
            origin = trace
        trace = trace.tb_next
    return origin


def _only_passes_on(origin: types.TracebackType) -> bool:
    """Whether the frame was forwarding the user's own arguments to torch, or raised on purpose as a GPU would."""
    return dis.opname[origin.tb_frame.f_code.co_code[origin.tb_lasti]] in ("CALL_FUNCTION_EX", "RAISE_VARARGS")
