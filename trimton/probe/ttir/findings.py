"""What is noticed while a launch runs."""

from __future__ import annotations

import collections
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..detections import Clue
from ..launches import SourceLine
from ..origins import source_line
from ..reports import BadOperation, Ids, Place
from ..watch import watch
from .blocks import bits_in
from .kernel import line_at, users_location
from .lanes import CLEAR, UNKNOWN, Lanes
from .parser import Location, Operation

MOST_FAULTS = 64
MARK_BITS = 32
# What a lane can be marked with, each by the operation that it comes from.
STRAY = "read out of bounds"
PADDING = "masked off in a load"
LOADED = "computed from a load"
WRAPPED = "32-bit overflow"


class Stop(Exception):
    """The batch need not or cannot go on."""


@dataclass
class Fault:
    operation: Operation
    found: BadOperation
    marks: Any  # of the lanes at fault
    counts: bool  # a slight overrun by a load does not, until its lanes are used
    untrue: str | None = None

    @property
    def is_crash(self) -> bool:
        return self.found.is_wild or not self.found.overrun


@dataclass
class Findings:
    is_alone: bool  # one program runs, and all is noted of it
    traces: bool  # look for what makes a result wrong
    programs: Any = None  # of the batch: three rows of ids
    faults: list[Fault] = field(default_factory=list)
    suspect: Ids | None = None  # a program with a fault that counts
    hazards: set[str] = field(default_factory=set)
    clues: dict[tuple[str, Operation], Clue] = field(default_factory=dict)
    weights: collections.Counter[tuple[str, Operation]] = field(default_factory=collections.Counter)
    counters: dict[Operation, Any] = field(default_factory=dict)  # of the loops that are running
    unknown_accesses: bool = False
    has_unseen_effect: bool = False  # as inline assembly may have
    uncomputed: set[str] = field(default_factory=set)  # operations whose results are unknown
    bits: dict[tuple[str, Operation], Any] = field(default_factory=dict)
    masks: dict[str, Any] = field(default_factory=lambda: collections.defaultdict(lambda: CLEAR))

    def bit(self, meaning: str, operation: Operation) -> Any:
        """Once they have run out, a stray lane is merely unknown. The last ones are kept for those."""
        if (meaning, operation) not in self.bits:
            if len(self.bits) + 1 >= (MARK_BITS if meaning in (STRAY, WRAPPED) else MARK_BITS - 8):
                return UNKNOWN if meaning == STRAY else CLEAR
            self.bits[meaning, operation] = np.uint32(2 << len(self.bits))
            self.masks[meaning] |= self.bits[meaning, operation]
        return self.bits[meaning, operation]

    @property
    def doubts(self) -> Any:
        """The marks of a lane whose value is not the one that a card would have."""
        return self.masks[STRAY] | UNKNOWN

    def marked_by(self, meaning: str, marks: Any) -> list[Operation]:
        present = bits_in(marks & self.masks[meaning])
        return [operation for (_, operation), bit in self.bits.items() if bit in present]

    def ids(self, row: int) -> Ids:
        return tuple(self.programs[:, row].tolist())

    def place(self, operation: Operation, row: int) -> Place:
        counters = {}
        for loop, values in self.counters.items():
            if named := re.match(r"for (\w+) in", line_at(users_location(loop))):
                counters[named[1]] = int(values[min(row, len(values) - 1)])
        return Place(line_at(users_location(operation)), self.ids(row), counters)

    def add(self, fault: Fault) -> None:
        if self.is_alone or fault.is_crash or all(each.operation is not fault.operation for each in self.faults):
            self.faults.append(fault)
        if fault.is_crash or (fault.counts and not self.suspect):
            self.suspect = fault.found.place.program
        if (fault.is_crash and not self.is_alone) or sum(each.counts for each in self.faults) >= MOST_FAULTS:
            raise Stop

    def use(self, value: Lanes, live: Any) -> None:
        """Its lanes have an effect, so any of them that was read out of bounds has one."""
        if value.marks is None or not self.masks[STRAY]:
            return
        if (strays := value.marks & self.masks[STRAY] * live).any():
            self.suspect = self.suspect or self.ids(first_row(strays))
            loads = self.marked_by(STRAY, strays)
            for fault in self.faults:
                fault.counts |= fault.operation in loads

    def add_clue(self, kind: Any, operation: Operation, weight: int = 1, **details: Any) -> None:
        self.weights[kind, operation] += weight
        if (kind, operation) not in self.clues:
            self.clues[kind, operation] = Clue(kind, line_of(users_location(operation)), **details)


def first_row(lanes: Any) -> int:
    """The first program of the batch in which any is set."""
    return int(lanes.reshape(len(lanes), -1).any(1).argmax())


def line_of(location: Location) -> SourceLine | None:
    return source_line(Path(location[0]), location[1], watch.project) if location[0] else None
