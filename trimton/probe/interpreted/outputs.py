"""What a launch leaves in its tensors."""

from __future__ import annotations

import contextlib
import functools
from typing import Any

from ..detections import Writer
from ..interpreter.arguments import Arguments, Storage
from ..launches import Origin
from ..simulated.contents import contents
from ..ttir.binding import Binding
from ..ttir.execution import Execution
from ..ttir.kernel import read_kernel, users_location
from .faults import users_line
from .lineage import Lineage, Step, lineage_of, merged, set_lineage, with_extremes


def possible_outputs(arguments: Arguments, compiled: Any) -> list[Storage]:
    """Of a launch that is not executed."""
    with contextlib.suppress(Exception):
        kernel = read_kernel(compiled.asm["ttir"])
        buffers = Binding(arguments, compiled.src, kernel).by_position
        return [buffers[at].storage for at in kernel.written]
    return arguments.storages


def hand_down(execution: Execution, origin: Origin) -> None:
    """Gives the launch's outputs their lineage."""
    kernel, findings, buffers = execution.kernel, execution.findings, execution.binding.buffers
    # Of races the last is the store; of the rest, what touches most rows, and else what came first.
    keys = sorted(findings.clues, key=lambda key: (key[1].name != "tt.store", -findings.weights[key]))
    step = Step(origin, tuple(findings.clues[key] for key in keys))
    outputs = [buffer for buffer in buffers if buffer.was_written]
    parents = [lineage_of(buffer.storage.raw) for buffer in buffers if buffer.was_read or not outputs]
    # A launch whose stores are all masked off is still behind what its outputs lack.
    outputs = outputs or [buffer for at, buffer in execution.binding.by_position.items() if at in kernel.written]
    own = Lineage({origin.kernel: step}, kernel.coarsest, kernel.is_stepwise, kernel.is_random)
    for buffer in outputs:
        if buffer.is_unknown:
            contents.forget(buffer.storage.raw)
        before = lineage_of(buffer.storage.raw)
        lineage = merged([before, *parents, own])
        if buffer.extremes and not buffer.is_unknown:
            written: Any = [
                (
                    value,
                    functools.partial(
                        Writer,
                        origin.kernel,
                        value,
                        users_line(execution.arguments.launch.kernel, users_location(store)),
                        execution.memory.ids_of(serial),
                    ),
                )
                for value, serial, store in buffer.extremes
            ]
            lineage = with_extremes(lineage, written, buffer.units(buffer.storage.dtype.itemsize), parents)
        set_lineage(buffer.storage.raw, lineage)
