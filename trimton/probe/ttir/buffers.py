"""One storage of a launch, read and written in place."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..interpreter.arguments import Storage
from ..interpreter.buffers import untouched

SEVERAL = -1  # in place of a program's serial number
Conflict = tuple[str, Any, Any]  # what an access does to another program's, in which lanes, and that one's serial


class Buffer:
    def __init__(self, storage: Storage, address: int, is_unknown: bool) -> None:
        self.storage = storage
        self.name = storage.name
        self.address = address  # in the interpreter
        self.byte_count = len(storage.raw)
        self.is_unknown = is_unknown  # then its pages are never touched
        self.viewed = (self.byte_count, 0)  # the bytes that the launch's tensors span
        self.was_read = self.was_written = False
        self.inputs: list[Any] = []  # elements, where a program runs alone
        self.lowest, self.extent = storage.size, 0  # likewise: the first that is used, and one past the last
        self.extremes: list[tuple[int, Any, Any]] = []  # the least and greatest integer stored, by whom and where
        self.units = functools.cache(self._units)
        self._accessors = functools.cache(self._new_accessors)
        self._undo: list[tuple[Any, Any, Any]] = []

    def _units(self, width: int) -> Any:
        return self.storage.raw.numpy()[: self.byte_count // width * width].view(f"i{width}")

    def _new_accessors(self, width: int) -> tuple[Any, Any]:
        """For each unit, the serial number of the program that read it, and of the last that changed it."""
        return untouched(self.byte_count // width, np.int32), untouched(self.byte_count // width, np.int32)

    def write(self, places: Any, bits: Any) -> Any:
        """Gives what was there."""
        units = self.units(bits.itemsize)
        self._undo.append((units, places, before := units[places]))
        units[places] = bits
        return before

    def commit(self) -> None:
        self._undo.clear()

    def roll_back(self) -> None:
        while self._undo:
            units, places, before = self._undo.pop()
            units[places] = before

    def note_use(self, places: Any, width: int, reads: bool) -> None:
        own = self.storage.dtype.itemsize
        elements = (places[:, None] * width // own + np.arange(max(1, width // own))).ravel()
        self.lowest, self.extent = min(self.lowest, int(elements.min())), max(self.extent, int(elements.max()) + 1)
        self.inputs += [elements] * reads

    def read_conflicts(self, places: Any, width: int, serials: Any) -> Iterator[Conflict]:
        readers, writers = self._accessors(width)
        earlier, others = readers[places], writers[places]
        readers[places] = serials
        readers[places[(readers[places] != serials) | ((earlier != 0) & (earlier != serials))]] = SEVERAL
        yield "reads what was written by", (others != 0) & (others != serials), others

    def write_conflicts(self, places: Any, bits: Any, before: Any, serials: Any) -> Iterator[Conflict]:
        """After the write. Programs that store the same value do not race."""
        readers, writers = self._accessors(bits.itemsize)
        changes, earlier, others = bits != before, writers[places], readers[places]
        writers[places[changes]] = serials[changes]
        last, is_lost = writers[places], self.units(bits.itemsize)[places] != bits
        yield "overwrites what was written by", changes & (earlier != 0) & (earlier != serials), earlier
        yield "writes where, at the same time, so does", is_lost & (last != 0) & (last != serials), last
        yield "overwrites what was read by", changes & (others != 0) & (others != serials), others
