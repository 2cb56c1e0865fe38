"""Loads, stores and atomics: each lane is checked against its buffer."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..interpreter.arguments import Program
from ..reports import BadOperation, Race
from .atomics import updated
from .buffers import SEVERAL, Buffer, Conflict
from .findings import LOADED, PADDING, STRAY, Fault, Findings, first_row
from .kernel import Kernel
from .lanes import CLEAR, UNKNOWN, Lanes, from_bits, held, joined, marked, to_bits, width_of
from .parser import Operation, Type

# Buffers lie this far apart, so that even a wild address still tells which one it was derived from.
SPAN = 1 << 52
MOST_OFFSETS = 8192
WIDEST_ACCESS = 16


@dataclass
class Access:
    operation: Operation
    kind: Type
    address: Lanes
    mask: Lanes | None
    active: Any  # for each program
    verb: str

    def __post_init__(self) -> None:
        self.width = width_of(self.kind.element)
        self.shape = (len(self.active), *self.kind.shape)
        self.rows = self.active.reshape((-1,) + (1,) * len(self.kind.shape))
        self.reached = self.rows if self.mask is None else self.rows & self.mask.data
        self.marks: Any = CLEAR  # that a load's lanes get

    def picked(self, array: Any, lanes: Any) -> Any:
        whole = np.broadcast_to(array, self.shape)
        return whole.ravel() if lanes.all() else whole[np.broadcast_to(lanes, self.shape)]


class Memory:
    def __init__(
        self,
        kernel: Kernel,
        buffers: dict[int, Buffer],
        grid: Program,
        findings: Findings,
        vector_bytes: Callable[[Operation], int],
        exposed: Collection[tuple[int, int]],
    ) -> None:
        """`buffers` are by the parameter's position. The script has taken the `exposed` host addresses for numbers."""
        self._kernel = kernel
        self._buffers = buffers
        self._grid = grid
        self._findings = findings
        self._vector_bytes = vector_bytes
        self._exposed = exposed
        # Atomics may order what looks like a race.
        self._raced = set() if kernel.has_atomics or findings.is_alone else set(self._at(kernel.written))
        self.loaded: dict[Operation, tuple[Buffer, Any, Any]] = {}  # the latest elements and values of each

    def _at(self, positions: Any) -> list[Buffer]:
        return list(dict.fromkeys(self._buffers[at] for at in positions if at in self._buffers))

    def forget(self, positions: Any) -> None:
        for buffer in self._at(positions):
            buffer.is_unknown = buffer.was_written = True

    def load(self, access: Access, other: Lanes | None) -> Lanes:
        findings, operation, kind = self._findings, access.operation, access.kind
        data = other.data if other else np.zeros((1,) * len(access.shape), held(kind))
        for buffer, lanes, places in self._resolve(access):
            buffer.was_read = True
            if buffer.is_unknown:
                access.marks = access.marks | (UNKNOWN if access.reached.all() else lanes * UNKNOWN)
                continue
            values = from_bits(buffer.units(access.width)[places], kind.element)
            data = values if lanes.all() else np.where(lanes, values, data)
            if buffer in self._raced:
                own, serials = access.picked(places, lanes), access.picked(self._serials(access), lanes)
                self._note_races(access, buffer, own, serials, buffer.read_conflicts(own, access.width, serials))
            if findings.is_alone and not kind.is_float:
                self.loaded[operation] = buffer, access.picked(places, lanes), access.picked(values, lanes)
                access.marks = access.marks | lanes * findings.bit(LOADED, operation)
        if access.mask and not access.mask.data.all():
            padding = findings.bit(PADDING, operation) if findings.traces else CLEAR
            if (unread := padding | (other.marks_or_none if other else CLEAR)).any():
                access.marks = access.marks | ~access.mask.data * unread
        return marked(data, access.marks)

    def store(self, access: Access, value: Lanes) -> None:
        for buffer, lanes, places in self._writable(access, [value]):
            own, bits = access.picked(places, lanes), access.picked(to_bits(value.data, access.kind.element), lanes)
            before = buffer.write(own, bits)
            serials = access.picked(self._serials(access), lanes)
            if buffer in self._raced:
                self._note_races(access, buffer, own, serials, buffer.write_conflicts(own, bits, before, serials))
            if not access.kind.is_float and access.width > 1:
                ends = [(int(bits[at]), int(serials[at]), access.operation) for at in (bits.argmin(), bits.argmax())]
                ends = buffer.extremes + ends
                buffer.extremes = [end(ends, key=lambda each: each[0]) for end in (min, max)]

    def atomic(self, access: Access, operands: list[Lanes], is_used: bool) -> Lanes:
        element, old = access.kind.element, np.zeros(access.shape, held(access.kind))
        self._findings.hazards.add("atomics")
        for buffer, lanes, places in self._writable(access, operands):
            buffer.was_read = True
            own, slots = np.unique(access.picked(places, lanes), return_inverse=True)
            cells = from_bits(buffer.units(access.width)[own], element)
            seen = updated(access.operation, cells, slots, [access.picked(v.data, lanes) for v in operands], is_used)
            old[np.broadcast_to(lanes, access.shape)] = seen
            buffer.write(own, to_bits(cells, element))
        reached = self._at(self._kernel.pointers_behind(access.operation))
        return marked(old, access.marks | UNKNOWN * (not reached or any(each.is_unknown for each in reached)))

    def _writable(self, access: Access, values: list[Lanes]) -> Iterator[tuple[Buffer, Any, Any]]:
        findings = self._findings
        for buffer, lanes, places in self._resolve(access):
            buffer.was_written = True
            for value in values:
                findings.use(value, lanes)
                buffer.is_unknown |= bool(value.marks is not None and (value.has(findings.doubts) & lanes).any())
            if not buffer.is_unknown:
                yield buffer, lanes, places
        if (access.marks & findings.doubts).any():  # it may have gone anywhere
            findings.use(marked(access.address.data, access.marks), access.rows)
            self.forget(self._kernel.pointers_behind(access.operation))

    def _resolve(self, access: Access) -> Iterator[tuple[Buffer, Any, Any]]:
        """For each buffer, the lanes that are within it, and at which unit. Any other lane gets a mark."""
        findings, live = self._findings, self._sure_lanes(access)
        for buffer in self._at(self._kernel.pointers_behind(access.operation)):
            offsets = access.address.data - buffer.address
            lanes, last = live, buffer.byte_count - access.width
            if offsets.min() < 0 or offsets.max() > last or self._is_skewed(access, offsets):
                own, inside = np.abs(offsets) < SPAN // 2, (offsets >= 0) & (offsets <= last)
                inside &= offsets & (access.width - 1) == 0
                if (bad := live & own & ~inside).any():
                    self._add_fault(access, buffer, offsets, bad)
                lanes, live, offsets = live & inside, live & ~own, offsets * inside
            else:
                live = np.False_
            if lanes.any():
                self._inspect(access, buffer, offsets, lanes)
                yield buffer, lanes, offsets >> access.width.bit_length() - 1
        if live.any():  # an address that comes from none of the arguments
            access.marks = access.marks | live * UNKNOWN
            findings.unknown_accesses = True

    def _is_skewed(self, access: Access, offsets: Any) -> bool:
        """Only a cast pointer can be."""
        may_be = "tt.bitcast" in self._kernel.names and access.width > 1
        return may_be and bool((offsets & (access.width - 1)).any())

    def _sure_lanes(self, access: Access) -> Any:
        if (marks := joined([access.address, *([access.mask] if access.mask else [])])) is None:
            return access.reached
        doubts = self._findings.doubts
        possible = access.reached | (access.rows & access.mask.has(doubts)) if access.mask else access.reached
        access.marks = (marks & doubts) * possible
        self._findings.unknown_accesses |= bool((access.marks & UNKNOWN).any())
        return access.reached & (marks & doubts == 0)

    def _inspect(self, access: Access, buffer: Buffer, offsets: Any, lanes: Any) -> None:
        findings, (start, stop) = self._findings, buffer.viewed
        if findings.is_alone:
            buffer.note_use(access.picked(offsets, lanes) // access.width, access.width, access.verb != "store")
        is_part = findings.traces and (start > 0 or stop < buffer.byte_count)
        if is_part and (lanes & ((offsets < start) | (offsets >= stop))).any():
            findings.add_clue("outside view", access.operation, subject=buffer.name)
        if self._kernel.has_promises and (promise := self._kernel.promise_behind(access.operation)):
            self._check_alignment(access, promise, buffer, offsets, lanes)

    def _check_alignment(self, access: Access, promise: Operation, buffer: Buffer, offsets: Any, lanes: Any) -> None:
        """A broken promise faults only where the compiler has made a wider access of it."""
        for axis in (axis for axis in range(1, offsets.ndim) if offsets.shape[axis] > 1):
            starts, used = offsets.take([0], axis), lanes.take([0], axis)
            is_row = offsets.take([1], axis) - starts == access.width
            if not (is_row | ~used).all() or not (used & (starts % WIDEST_ACCESS != 0)).any():
                continue
            width = self._vector_bytes(access.operation)
            if (broken := used & (starts % width != 0)).any():
                found = self._described("multiple_of", access, buffer, starts, broken, width)
                self._findings.add(Fault(promise, found, CLEAR, counts=True))

    def _add_fault(self, access: Access, buffer: Buffer, offsets: Any, bad: Any) -> None:
        host = offsets + buffer.storage.address
        others = [(start, stop) for start, stop in self._exposed if start != buffer.storage.address]
        if any((bad & (host >= start) & (host < stop)).any() for start, stop in others):
            access.marks = access.marks | bad * UNKNOWN  # the script has added the distance to another tensor
            self._findings.unknown_accesses = True
            return
        findings, is_load = self._findings, access.verb == "load"
        if is_load:
            access.marks = access.marks | bad * findings.bit(STRAY, access.operation)
        distances = np.maximum(-offsets, offsets + access.width - buffer.byte_count).clip(1) * bad
        row = int(distances.reshape(len(distances), -1).max(1).argmax())
        bad = bad & (np.arange(len(bad)) == row).reshape(access.rows.shape)
        found = self._described(access.verb, access, buffer, offsets, bad, access.width)
        marks = np.bitwise_or.reduce(access.address.marks_or_none * bad, axis=None)
        findings.add(Fault(access.operation, found, marks, not is_load or found.is_wild or not found.overrun))

    def _described(self, verb: str, access: Access, buffer: Buffer, offsets: Any, bad: Any, width: int) -> BadOperation:
        row, (offsets, bad) = first_row(bad), np.broadcast_arrays(offsets, bad)
        distinct = np.unique(offsets[row : row + 1][bad[row : row + 1]]).tolist()
        kept = distinct[: MOST_OFFSETS - 1] + distinct[MOST_OFFSETS - 1 :][-1:]
        place = self._findings.place(access.operation, row)
        return BadOperation(verb, place, buffer.name, kept, width=width, buffer_bytes=buffer.byte_count)

    def _serials(self, access: Access) -> Any:
        """Each program's place in the grid, plus one."""
        serials = np.ravel_multi_index(tuple(self._findings.programs), self._grid, order="F") + 1
        return serials.astype(np.int32).reshape(access.rows.shape)

    def ids_of(self, serial: int) -> Program:
        return () if serial == SEVERAL else tuple(map(int, np.unravel_index(serial - 1, self._grid, order="F")))

    def _note_races(self, access: Access, buffer: Buffer, places: Any, serials: Any, found: Iterator[Conflict]) -> None:
        for verb, lanes, others in found:
            if lanes.any():
                at = lanes.argmax()
                row = first_row(self._serials(access) == serials[at])
                place = self._findings.place(access.operation, row)
                race = Race(buffer.name, place, verb, self.ids_of(int(others[at])), int(places[at]))
                self._findings.add_clue("race", access.operation, subject=buffer.name, race=race)
