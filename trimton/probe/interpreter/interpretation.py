"""Runs chosen programs of a launch in Triton's interpreter, on checked copies of its buffers."""

from __future__ import annotations

import contextlib
import copy
import itertools
import os
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from triton.runtime.interpreter import _implicit_cvt

from .arguments import Arguments, Program
from .findings import Stop, Unsupported
from .language import builder, interpreting
from .memory import Memory


@dataclass(frozen=True)
class _Pointer:
    dtype: Any
    address: int

    def data_ptr(self) -> int:
        return self.address


def all_programs(grid: Program) -> Iterator[Program]:
    return (ids[::-1] for ids in itertools.product(*map(range, grid[::-1])))


def interpret(
    arguments: Arguments,
    programs: Iterable[Program],
    seconds: float,
    also_check: str | None = None,
    is_enough: Callable[[Memory], bool] = lambda memory: bool(memory.findings.faults),
) -> Memory:
    """Gives what they leave. Its findings have an error if the interpreter gave up."""
    memory, launch = Memory(arguments.storages), arguments.launch
    memory.findings.deadline = time.process_time() + seconds
    debug = (
        bool(launch.kwargs.get("debug", getattr(launch.kernel, "debug", None))) or os.environ.get("TRITON_DEBUG") == "1"
    )
    try:
        with interpreting(memory, debug, also_check):
            values = _interpreter_values(arguments, memory)
            builder.set_grid_dim(*arguments.grid)
            for program in programs:
                memory.enter(program)
                builder.set_grid_idx(*program)
                with contextlib.suppress(Stop):
                    launch.kernel(**values)
                if is_enough(memory):
                    break
    except Exception as error:
        memory.findings.error = str(error) if isinstance(error, Unsupported) else f"{type(error).__name__}: {error}"
    return memory


def execute(arguments: Arguments, seconds: float) -> str | None:
    """Stands in for the GPU: the launch's own tensors get what it writes. Gives the reason if it cannot."""
    memory = interpret(arguments, all_programs(arguments.grid), seconds)
    if memory.findings.error or memory.findings.faults:
        return memory.findings.error or "it makes a bad access"
    for buffer in memory.buffers:
        buffer.write_back()
    return None


def _interpreter_values(arguments: Arguments, memory: Memory) -> dict[str, Any]:
    def relocated(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return _Pointer(value.dtype, memory.address(*arguments.locate(value)))
        if isinstance(value, tuple):
            return type(value)(*map(relocated, value)) if hasattr(value, "_fields") else tuple(map(relocated, value))
        if isinstance(getattr(value, "base", None), torch.Tensor):
            value = copy.copy(value)
            value.base = relocated(value.base)
        return value

    constants = {parameter.name for parameter in arguments.launch.kernel.params if parameter.is_constexpr}
    return {name: v if name in constants else _implicit_cvt(relocated(v)) for name, v in arguments.values.items()}
