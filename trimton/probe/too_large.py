"""Follows the allocation of a kernel's memory, long before LLVM and ptxas, which take longest on a large kernel."""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import os
import signal
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import triton

from .allocations import allocations
from .card import card
from .facts import Facts
from .memory_use import SHARED, TENSOR, TENSOR_MEMORY_COLUMNS, MemoryUse
from .origins import failing_line, is_inductors, origin_of
from .releases import PassManager, lowering
from .releases.passes import Pass, run_passes
from .request import ALLOCATION, LOAD
from .watch import watch

MOST_BUFFERS = 64
MEASURING_SECONDS = 20
_TOTALS = {SHARED: ("ttg.shared", "triton_gpu.shared"), TENSOR: ("ttg.tensor_memory_size",)}


class _TooLarge(BaseException):
    """No handler on its way out may take it for a failure of the compiler."""


@contextlib.contextmanager
def allocating(module: Any, step: Pass, passes_to_come: Sequence[str]) -> Iterator[None]:
    """Around any pass: the one that allocates is known by the total that it leaves on the module."""
    if watch.stage != "llir" or watch.request.real:
        yield
        return
    before = _needs(module)
    yield
    needs, until = _needs(module), (watch.request.stop_after or {}).get("stage")
    limits = {SHARED: card.shared_memory, TENSOR: TENSOR_MEMORY_COLUMNS}
    for memory in (each for each in needs if each not in before and needs[each] > limits[each]):
        if watch.request.capture and not until and watch.launch:
            _explain(module.str(), step, memory, needs[memory], limits[memory])
        elif until in (LOAD, ALLOCATION) and watch.launch and not watch.launch.kwargs.get("warmup"):
            raise _TooLarge(needs[memory], limits[memory], memory)
    if until == ALLOCATION and needs and not any("tensor-memory-alloc" in name for name in passes_to_come):
        watch.journal.note(Facts(ended=True, fits_in=needs))
        os._exit(0)


@contextlib.contextmanager
def as_at_load() -> Iterator[None]:
    try:
        yield
    except _TooLarge as error:
        raise triton.OutOfResources(*error.args) from None


def _needs(module: Any) -> dict[str, int]:
    totals = ((memory, module.get_int_attr(name)) for memory, names in _TOTALS.items() for name in names)
    return {memory: total for memory, total in totals if total is not None}


def _explain(text: str, step: Pass, memory: str, required: int, limit: int) -> None:
    """In a fork, so that nothing that goes wrong here can pass for the script's failure."""
    assert watch.launch
    if pid := os.fork():
        with contextlib.suppress(ChildProcessError):  # the script may ignore SIGCHLD
            os.waitpid(pid, 0)
        return
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        faulthandler.disable()
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(MEASURING_SECONDS)
        launch, measure = watch.launch, functools.partial(_measure, step, lowering.new_context())
        has_lines = not is_inductors(launch.kernel)
        found = allocations(text, memory, measure, lambda at: failing_line(at * has_lines, "", watch.project))
        shown = found[:MOST_BUFFERS]
        rest = required - sum(each.size or 0 for each in shown if each.at_peak)
        origin = origin_of(launch.kernel, launch.args, launch.kwargs, watch.project)
        watch.journal.note(Facts(overflows=[(origin, MemoryUse(memory, required, limit, shown, rest))]))
    finally:
        os._exit(0)


def _measure(step: Pass, context: Any, text: str) -> int | None:
    with tempfile.NamedTemporaryFile("w", suffix=".ttgir") as file, contextlib.suppress(RuntimeError):
        print(text, file=file, flush=True)
        module, manager = lowering.parse_module(file.name, context), PassManager(context)
        step.add_to(manager)
        run_passes(manager, module)
        return _needs(module)[SHARED] or None
    return None
