"""Takes the program that wrote a bad value out of its launch, before that launch has run."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from ..detections import Producer
from ..interpreter.arguments import Program
from ..interpreter.isolation import isolate
from ..request import WriteQuery
from ..ttir.execution import Execution

ALONE_SECONDS, SEARCH_SECONDS = 10, 5


def find_producer(execution: Execution, query: WriteQuery) -> Producer | None:
    """None where this launch does not write the value."""
    is_in_grid = all(at < size for at, size in zip(query.program, execution.arguments.grid, strict=True))
    first = _alone(execution, tuple(query.program), query) if is_in_grid else None
    if not first or first.element == query.element:
        return first
    # Many programs may write the value. The one whose element was loaded tells it best.
    other = _writer_of_element(execution, first.subject, query)
    return (_alone(execution, other, query) if other else None) or first


def _alone(execution: Execution, program: Program, query: WriteQuery) -> Producer | None:
    alone = execution.alone(time.process_time() + ALONE_SECONDS)
    try:
        alone.run(program)
        stored = [each for each in alone.binding.buffers if query.value in (value for value, *_ in each.extremes)]
        after = [_holding(each, query.value) for each in stored]
    finally:
        alone.roll_back()
    for buffer, places in zip(stored, after, strict=True):
        # It may have stored the value over itself.
        new = np.setdiff1d(places, _holding(buffer, query.value)).tolist()
        if written := new or [at for at in places.tolist() if buffer.lowest <= at < buffer.extent]:
            element = query.element if query.element in written else written[0]
            return Producer(isolate(alone.arguments, program, alone.binding.buffers), buffer.name, element)
    return None


def _holding(buffer: Any, value: int) -> Any:
    return np.flatnonzero(buffer.units(buffer.storage.dtype.itemsize) == value)


def _writer_of_element(execution: Execution, subject: str, query: WriteQuery) -> Program | None:
    deadline, grid, size = time.process_time() + SEARCH_SECONDS, execution.arguments.grid, execution.kernel.batch

    def writes(serials: Any) -> bool:
        trial = execution.alone(deadline + ALONE_SECONDS, is_alone=False)
        buffer = next(each for each in trial.binding.buffers if each.name == subject)
        try:
            trial.run(np.unravel_index(serials, grid, order="F"))
            return bool((buffer.units(buffer.storage.dtype.itemsize)[query.element :][:1] == query.value).any())
        finally:
            trial.roll_back()

    for start in range(0, execution.total, size):
        if time.process_time() > deadline:
            break
        if writes(serials := np.arange(start, min(start + size, execution.total))):
            while len(serials) > 1:
                low, high = np.array_split(serials, 2)
                serials = low if writes(low) else high
            return execution.memory.ids_of(int(serials[0]) + 1)
    return None
