"""Stands between the interpreter and memory: checks each access against its buffer, and notes who touched what."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from triton._C.libtriton import interpreter as native

from ..reports import Interpreted, Race
from .arguments import Program, Storage
from .buffers import Buffer
from .findings import Findings, Unsupported

# Buffers lie this far apart, so that even a wild address still tells which one it was derived from.
SPAN_BITS = 52
MOST_OFFSETS = 8192


class Memory:
    RMW_OP, MEM_SEMANTIC = native.RMW_OP, native.MEM_SEMANTIC

    def __init__(self, storages: Sequence[Storage]) -> None:
        self.buffers = [Buffer(storage) for storage in storages]
        self.findings = Findings()
        self.programs: list[Program] = []  # an element's reader or writer is a position here, plus one
        self._accesses: set[int] = set()  # each the hash of its addresses

    def enter(self, program: Program) -> None:
        self.findings.check_time()
        self.programs.append(program)
        self.findings.program, self.findings.steps = program, 0
        self._accesses.clear()

    def address(self, number: int, offset: int) -> int:
        return ((number + 1) << SPAN_BITS) + offset

    def place_of(self, addresses: Any) -> tuple[Any, Any]:
        """The buffer's number and the offset in bytes, for each."""
        signed = addresses.astype(np.int64)
        numbers = (signed + (1 << SPAN_BITS - 1)) >> SPAN_BITS
        return numbers - 1, signed - (numbers << SPAN_BITS)

    def load(self, addresses: Any, mask: Any, other: Any, dtype: Any) -> Any:
        host, allowed, parts = self._resolve("load", addresses, mask, np.dtype(dtype).itemsize)
        self._accesses.add(hash(host.tobytes()))
        for buffer, elements in parts:
            self._note_read(buffer, elements)
        return native.load(host, allowed, other, dtype)

    def store(self, addresses: Any, values: Any, mask: Any) -> None:
        host, allowed, parts = self._resolve("store", addresses, mask, values.itemsize)
        values = np.broadcast_to(values, host.shape).copy()
        before = native.load(host, allowed, values, values.dtype)
        native.store(host, values, allowed)
        if native.load(host, allowed, values, values.dtype).tobytes() != values.tobytes():
            self.findings.hazards.add("lanes store different values to one address")
        # The same addresses again are the same threads again, which keep their own order.
        repeated = (key := hash(host.tobytes())) in self._accesses
        self._accesses.add(key)
        for buffer, elements in parts:
            self._note_write(buffer, elements, repeated, changes=before.tobytes() != values.tobytes())

    def atomic_rmw(self, operation: Any, addresses: Any, values: Any, mask: Any, order: Any) -> Any:
        host, allowed = self._atomic(addresses, mask, values.itemsize)
        return native.atomic_rmw(operation, host, values, allowed, order)

    def atomic_cas(self, addresses: Any, expected: Any, values: Any, order: Any) -> Any:
        host, allowed = self._atomic(addresses, True, values.itemsize)
        return native.atomic_cas(host, expected, values, order) if allowed.all() else expected

    def _atomic(self, addresses: Any, mask: Any, width: int) -> tuple[Any, Any]:
        self.findings.hazards.add("atomics")
        host, allowed, parts = self._resolve("atomic", addresses, mask, width)
        for buffer, elements in parts:
            buffer.inputs.append(elements)
            buffer.outputs.append(elements)
            buffer.storing_lines.append(self.findings.place().line)
            buffer.writer[elements] = len(self.programs)
        return host, allowed

    def _resolve(self, operation: str, addresses: Any, mask: Any, width: int) -> tuple[Any, Any, list[Any]]:
        """Host addresses, the lanes that may use them, and each buffer's elements. A bad lane is masked off."""
        self.findings.check_time()
        numbers, offsets = self.place_of(addresses)
        active = np.broadcast_to(mask, addresses.shape).astype(bool)
        host, allowed, parts = np.zeros(addresses.shape, np.uint64), np.zeros(addresses.shape, bool), []
        for buffer, lanes in self._by_buffer(numbers, active):
            good = lanes & (offsets >= 0) & (offsets <= buffer.byte_count - width) & (offsets % width == 0)
            if (bad := lanes & ~good).any():
                self.add_fault(operation, buffer, offsets[bad], width=width)
            if len(used := offsets[good]):
                parts.append((buffer, buffer.use(used, width)))
                host[good] = used + buffer.data.ctypes.data
                allowed |= good
        return host, allowed, parts

    def add_fault(self, operation: str, buffer: Buffer, offsets: Any, width: int) -> None:
        distinct = np.unique(offsets).tolist()
        kept = distinct[: MOST_OFFSETS - 1] + distinct[MOST_OFFSETS - 1 :][-1:]
        self.findings.add_fault(
            operation, subject=buffer.name, offsets=kept, width=width, buffer_bytes=buffer.byte_count
        )

    def report(self) -> Interpreted:
        found, extents = self.findings, {buffer.name: buffer.extent for buffer in self.buffers}
        lowest = {buffer.name: buffer.lowest for buffer in self.buffers}
        read = [buffer.name for buffer in self.buffers if buffer.inputs]
        return Interpreted(found.faults, found.error, sorted(found.hazards), extents, lowest, read)

    def _by_buffer(self, numbers: Any, active: Any) -> Iterator[tuple[Buffer, Any]]:
        if not len(used := numbers[active]):
            return
        for number in used[:1] if (used == used[0]).all() else np.unique(used):
            if not 0 <= number < len(self.buffers):
                raise Unsupported("it uses an address that comes from none of its arguments")
            yield self.buffers[number], active & (numbers == number)

    def _note_read(self, buffer: Buffer, elements: Any) -> None:
        serial, writers = len(self.programs), buffer.writer[elements]
        if writers.any():
            self._note_race(buffer, elements, writers, "reads what was written by")
            if (writers == serial).any():
                self.findings.hazards.add("a program reads what it has stored")
        if len(fresh := elements[buffer.reader[elements] == 0]):
            buffer.reader[fresh] = serial
            buffer.inputs.append(fresh)

    def _note_write(self, buffer: Buffer, elements: Any, repeated: bool, changes: bool) -> None:
        serial, readers, writers = len(self.programs), buffer.reader[elements], buffer.writer[elements]
        if changes:
            self._note_race(buffer, elements, writers, "overwrites what was written by")
            self._note_race(buffer, elements, readers, "overwrites what was read by")
        if not repeated and (readers == serial).any():
            self.findings.hazards.add("a program overwrites what it has read")
        if not repeated and (writers == serial).any():
            self.findings.hazards.add("a program overwrites what it has stored")
        buffer.writer[elements] = serial
        buffer.outputs.append(elements)
        buffer.storing_lines.append(self.findings.place().line)

    def _note_race(self, buffer: Buffer, elements: Any, others: Any, verb: str) -> None:
        if (raced := (others != 0) & (others != len(self.programs))).any():
            other = self.programs[others[raced][0] - 1]
            self.findings.races.append((Race(buffer.name, self.findings.place(), verb, other), elements[raced]))
