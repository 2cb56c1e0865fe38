"""Runs a suspect program alone, and says where its fault comes from."""

from __future__ import annotations

import linecache
import time
from dataclasses import replace
from typing import Any

from ..capture.literals import Unwritable
from ..detections import DetectedFault, LoadedValue
from ..generation import Generation, statement_key
from ..interpreter.arguments import Program
from ..interpreter.isolation import isolate
from ..launches import Operation, Origin, SourceLine
from ..origins import GENERATION, is_inductors
from ..ttir.execution import Execution
from ..ttir.findings import LOADED, WRAPPED, Fault, line_of
from ..ttir.kernel import line_at, users_location
from ..ttir.parser import Location
from .lineage import is_odd, lineage_of, writer_of

ALONE_SECONDS = 10
PROMISE_LINES = 12  # from the value to its `tl.multiple_of`, which leaves no operation of its own


def detect(execution: Execution, program: Program, origin: Origin) -> DetectedFault | None:
    """None where it faults only because of what other programs do meanwhile."""
    alone = execution.alone(time.process_time() + ALONE_SECONDS)
    try:
        alone.run(program)
    finally:
        alone.roll_back()
    if not (fault := alone.culprit):
        return None
    try:
        isolated = isolate(alone.arguments, program, alone.binding.buffers)
    except Unwritable:
        isolated = None
    found, location = fault.found, _implicated(fault, alone)
    if found.operation == "multiple_of":
        found = replace(found, place=replace(found.place, line=line_at(location)))
    hazards = sorted(alone.findings.hazards - {WRAPPED} | ({WRAPPED} if _wraps(fault, alone) else set()))
    return DetectedFault(
        found, _located(origin, location, alone), hazards, isolated, _loaded(fault, alone), fault.untrue
    )


def _wraps(fault: Fault, alone: Execution) -> list[Location]:
    return [users_location(each) for each in alone.findings.marked_by(WRAPPED, fault.marks)]


def _implicated(fault: Fault, alone: Execution) -> Location:
    file, line, _ = location = users_location(fault.operation)
    if fault.found.operation != "multiple_of":
        return next(iter(_wraps(fault, alone)), location)
    later = (n for n in range(line, line + PROMISE_LINES) if "multiple_of" in linecache.getline(file, n))
    return file, next(later, line), 0


def _located(origin: Origin, location: Location, alone: Execution) -> Origin:
    kernel = alone.arguments.launch.kernel
    operations = _operations_behind(kernel, location) or origin.operations
    return replace(origin, operations=operations, failing=users_line(kernel, location))


def users_line(kernel: Any, location: Location) -> SourceLine | None:
    """The lines of a kernel that Inductor wrote are in no file of the user's, but the operation behind one is."""
    if is_inductors(kernel):
        return next((each.source for each in _operations_behind(kernel, location)), None)
    return line_of(location)


def _operations_behind(kernel: Any, location: Location) -> tuple[Operation, ...]:
    generation: Generation = getattr(kernel, GENERATION, Generation())
    node = generation.statements.get(statement_key(line_at(location)))
    return generation.operations([node]) if node else ()


def _loaded(fault: Fault, alone: Execution) -> LoadedValue | None:
    """Of the integers that the bad lanes were computed from, an odd one, or else the furthest out."""
    options = []
    is_below = bool(fault.found.offsets) and fault.found.offsets[0] < 0
    for load in alone.findings.marked_by(LOADED, fault.marks):
        buffer, places, values = alone.memory.loaded[load]
        held = buffer.units(values.itemsize)
        for at in (values.argmin(), values.argmax())[:: 1 if is_below else -1]:
            value, line = int(values[at]), users_line(alone.arguments.launch.kernel, users_location(load))
            writer = writer_of(value, lineage_of(buffer.storage.raw), held)
            options.append((is_odd(value, held), LoadedValue(line, buffer.name, int(places[at]), value, writer)))
    odd = [loaded for is_out, loaded in options if is_out]
    # Where several ordinary loads meet in an address, nothing tells which is to blame.
    return odd[0] if odd else options[0][1] if len(options) == 2 else None
