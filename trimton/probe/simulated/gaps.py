"""Tells an error that only the simulation brings about from one that a real GPU would give too."""

from __future__ import annotations

import dis
import errno
import linecache
import os
import re
import sys
import traceback
import types
from collections.abc import Iterator
from typing import TypeVar

from ..checks.steering import steering
from ..exceptions import chain
from ..request import STAND_IN
from .contents import contents

E = TypeVar("E", bound=BaseException)

_PROBE = __name__.rpartition(".simulated.")[0]
# They need the real driver, or several devices.
_NOT_SIMULATED = re.compile(
    r"torch\.(_C|cuda|accelerator|backends|distributed|(autograd\.)?profiler"
    r"|utils\.cpp_extension)\b|triton\.(backends\.\w+\.driver|runtime\.build|common\.build|profiler)\b"
)
_HOST_LACKS = re.compile(
    r"non-CUDA tensor|Cannot access accelerator|Expected a 'c(pu|uda)' device"
    r"|\bCPU\b.*(support|implement)|(support|implement).*\bCPU\b"
)
# A test may expect an error that only a running kernel, or a real device, gives.
_NEVER_RAISED = re.compile(r"^DID NOT RAISE|^\w+Error not raised")
_CALLING_ONLY_TORCH = (".arithmetic", ".cost", ".marks", ".placement", ".autocast", ".mixing", ".mail", ".group")
# The parts of torch whose Python checks its arguments, and does the same on any device.
_TRUSTED = re.compile(
    r"torch(\.(nn|functional|testing|optim|amp|autograd|distributions|serialization|_?library|overrides|_tensor|_ops"
    r"|_utils|_jit_internal|utils\.(data|_device))\b.*)?"
)
# A card leaves the first to a device assert, and has no untouched pages.
_ONLY_ON_HOST = re.compile(r"^Class values must be|storage that is not resizable")
_SET_BY_LAUNCHER = re.compile(r"'((LOCAL_)?(RANK|WORLD_SIZE)|MASTER_(ADDR|PORT))'")
_ABOUT_DEVICES = re.compile(r"(?i)device|cuda|cpu|gpu")
_AS_ON_CARD, _IN_DOUBT = "trimton_as_on_card", "trimton_in_doubt"


def as_on_card(error: E) -> E:
    """Marks one that the simulation raises because a card would."""
    setattr(error, _AS_ON_CARD, True)
    return error


def doubt(error: E) -> E:
    setattr(error, _IN_DOUBT, True)
    return error


def is_in_doubt(error: BaseException) -> bool:
    """Whether nothing rules out that the simulation caused it."""
    if os.strerror(errno.ENOENT) in str(error):
        return False
    if steering.place or any(hasattr(link, _IN_DOUBT) for link in chain(error)) or contents.made_up.raises(error):
        return True
    if isinstance(error, KeyError) and _SET_BY_LAUNCHER.fullmatch(str(error)):
        return True
    if contents.depends_on_child or contents.asked_machine or _follows_left_out_magic(error):
        return True
    if _ONLY_ON_HOST.search(str(error)) or _is_about_unknown_device(error):
        return True
    modules = [_module(step) for step in _steps(error)]
    raisers = [module for module in modules if not module.startswith((f"{_PROBE}.", "torch._ops"))][-1:]
    return any(module.partition(".")[0] == "torch" and not _TRUSTED.fullmatch(module) for module in raisers)


def _follows_left_out_magic(error: BaseException) -> bool:
    places = traceback.extract_tb(error.__traceback__)
    return any(STAND_IN in line for each in places for line in linecache.getlines(each.filename)[: each.lineno])


def _is_about_unknown_device(error: BaseException) -> bool:
    """A storage tells where it really is."""
    line = "".join(frame.line or "" for frame in traceback.extract_tb(error.__traceback__)[-1:])
    if "storage" in line and _ABOUT_DEVICES.search(line):
        return True
    return contents.guessed_device and bool(_ABOUT_DEVICES.search(str(error) or line))


def is_gap(error: BaseException) -> bool:
    if hasattr(error, _AS_ON_CARD):
        return False
    if isinstance(error, AttributeError) and _is_stand_in(getattr(error, "obj", None)):
        return True
    if isinstance(error, ImportError) and _NOT_SIMULATED.match(error.name or ""):
        return True
    steps = list(_steps(error))
    if not steps or _is_our_mistake(steps):
        return bool(steps)
    module = _module(steps[-1])
    return bool(_NOT_SIMULATED.match(module) or _NEVER_RAISED.search(str(error))) or (
        module.startswith(("torch", f"{_PROBE}.")) and bool(_HOST_LACKS.search(str(error)))
    )


def _is_our_mistake(steps: list[types.TracebackType]) -> bool:
    """Whether the probe failed, other than by forwarding the user's arguments or by raising as a GPU would."""
    ours = [step for step in steps if _module(step).startswith(f"{_PROBE}.")]
    if not ours or (ours[-1] is not steps[-1] and not _module(ours[-1]).endswith(_CALLING_ONLY_TORCH)):
        return False
    instruction = dis.opname[ours[-1].tb_frame.f_code.co_code[ours[-1].tb_lasti]]
    return instruction not in ("CALL_FUNCTION_EX", "RAISE_VARARGS")


def _is_stand_in(value: object) -> bool:
    if isinstance(value, types.ModuleType):
        return value.__name__.startswith(("torch._C", "torch._inductor"))
    return any(str(getattr(each, "__module__", "")).startswith(f"{_PROBE}.") for each in (value, type(value)))


def _steps(error: BaseException) -> Iterator[types.TracebackType]:
    """Its traceback, outside the standard library."""
    trace = error.__traceback__
    while trace:
        if _module(trace).partition(".")[0] not in sys.stdlib_module_names:
            yield trace
        trace = trace.tb_next


def _module(step: types.TracebackType) -> str:
    return str(step.tb_frame.f_globals.get("__name__"))
