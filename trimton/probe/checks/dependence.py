"""Which statements depend on values that only a real GPU would know.

The statement that reads such a value is seen at run time. Where the value goes from there is read off the source.
"""

from __future__ import annotations

import ast
import linecache
import re
import sys

from . import places
from .flow import Flow
from .places import Place

# Faults in the shape of the code. A value brings one about only by choosing what runs.
_STRUCTURAL = (AttributeError, ImportError, NameError, TypeError)
_OTHER_SHAPES = re.compile(r"\(shapes \(.*\), \(.*\) mismatch\)|^operands could not be broadcast together", re.M)
_SELECTING = {"argwhere", "compress", "extract", "flatnonzero", "nonzero", "unique", "where"}


class Dependence:
    def __init__(self) -> None:
        self.reads = 0
        self.forget()

    def forget(self) -> None:
        self.flows: dict[str, Flow] = {}
        self._checked: set[tuple[str, int]] = set()  # files and lines
        self._lost_track = False
        self._may_size = False

    def note_read(self, may_size: bool = True, is_verdict: bool = False) -> list[Place]:
        """Called when an unknown value reaches Python. Gives the places that have one for the first time.

        A whole array sizes nothing, until something is selected from it. A verdict exists only once its call is over.
        """
        self.reads += 1
        self._may_size |= may_size
        new = []
        for depth, place in enumerate(places.on_stack()):
            if not (lines := linecache.getlines(place.file)):
                self._lost_track = True
                break
            flow = self.flows.get(place.file) or self.flows.setdefault(place.file, Flow("".join(lines)))
            if not flow.reads.keys() >= set(flow.at(place.line)):
                new.append(place)
            # A caller has the value only after the call.
            if not flow.note_read(place.line, place.instruction + (is_verdict or depth > 0)):
                break
        return new

    def note_passed_check(self) -> None:
        """Of unknown values, which it does not hand on."""
        self.reads += 1
        self._checked.update((place.file, place.line) for place in places.on_stack())

    def explains(self, error: BaseException) -> bool:
        """Whether an unknown value may have brought the error about."""
        reached = [(place, flow) for place in places.of_error(error) if (flow := self.flows.get(place.file))]
        if isinstance(error, _STRUCTURAL):
            return any(flow.is_chosen(place.line) for place, flow in reached)
        if _OTHER_SHAPES.search(str(error)) and self._are_shapes_known():
            return any(flow.is_chosen(place.line) for place, flow in reached)
        return self._lost_track or any(flow.depends(place.line, place.instruction) for place, flow in reached)

    def feeds_block(self, error: BaseException) -> bool:
        """Whether such a value reached the body of the statement that raised it."""
        return any(
            (place.file, line) in self._checked or flow.depends(line, sys.maxsize - 1)
            for place in places.of_error(error)[:1]
            for flow in [self.flows.get(place.file) or Flow("".join(linecache.getlines(place.file)))]
            for statement in flow.at(place.line)
            for line in range(place.line, getattr(statement.node, "end_lineno", 0) + 1)
        )

    def feeds_here(self) -> bool:
        """Whether the statements that are running use such a value."""
        reached = [(place, flow) for place in places.on_stack() if (flow := self.flows.get(place.file))]
        return any(flow.depends(place.line, place.instruction) for place, flow in reached)

    def raises(self, error: BaseException) -> bool:
        """Whether it comes from an `assert` or a `raise` that such a value decided."""
        return any(
            isinstance(statement.node, ast.Assert | ast.Raise) and flow.depends(place.line, place.instruction)
            for place in places.of_error(error)[:1]
            if (flow := self.flows.get(place.file))
            for statement in flow.at(place.line)
        )

    def _are_shapes_known(self) -> bool:
        reached = [each for flow in self.flows.values() for each in (*flow.reads, *flow.fed)]
        return not (self._may_size or self._lost_track) and not any(
            isinstance(part, ast.Subscript) or getattr(part, "attr", "") in _SELECTING
            for statement in reached
            for part in statement.parts
        )


dependence = Dependence()
