"""A host copy of one buffer, filled only where it is used: a launch may hold gigabytes and touch a few rows."""

from __future__ import annotations

import mmap
from typing import Any

import numpy as np
import torch

from .arguments import Storage

PAGE_BYTES = 1 << 16
_MAP_NORESERVE = 0x4000


class Buffer:
    def __init__(self, storage: Storage) -> None:
        self.storage = storage
        self.name = storage.name
        self.width: int = storage.dtype.itemsize
        self.byte_count = len(storage.raw)
        self.data = untouched(self.byte_count, np.uint8)
        # For each element, the serial number of the first program that read it and of the last that wrote it.
        self.reader = untouched(storage.size, np.int32)
        self.writer = untouched(storage.size, np.int32)
        self.inputs: list[Any] = []  # elements read while they still held what the launch was given
        self.outputs: list[Any] = []
        self.storing_lines: list[str] = []  # one for each of the outputs
        self.extent = 0  # one past the last element used
        self.lowest = storage.size  # the first
        self._fetched = np.zeros(self.byte_count // PAGE_BYTES + 1, bool)

    def use(self, offsets: Any, width: int) -> Any:
        """Makes accesses of `width` bytes possible, and gives the elements that they cover."""
        pages = offsets // PAGE_BYTES
        if not self._fetched[pages].all():
            for page in np.unique(pages[~self._fetched[pages]]).tolist():
                start = page * PAGE_BYTES
                content = self.storage.bytes_between(start, start + PAGE_BYTES)
                self.data[start : start + len(content)] = content
                self._fetched[page] = True
        elements = offsets // self.width
        if width > self.width:
            elements = (elements[:, None] + np.arange(width // self.width)).ravel()
        self.lowest, self.extent = min(self.lowest, int(elements.min())), max(self.extent, int(elements.max()) + 1)
        return elements

    def values(self, elements: Any) -> Any:
        """As a tensor on the host."""
        self.use(elements * self.width, self.width)
        rows = self.data[elements[:, None] * self.width + np.arange(self.width)]
        with torch._C.DisableTorchFunction():
            return torch.from_numpy(rows).view(self.storage.dtype).ravel()

    def write_back(self) -> None:
        for page in np.unique(distinct(self.outputs) * self.width // PAGE_BYTES).tolist():
            start, stop = page * PAGE_BYTES, min((page + 1) * PAGE_BYTES, self.byte_count)
            with torch._C.DisableTorchFunction():
                self.storage.raw[start:stop].copy_(torch.from_numpy(self.data[start:stop]))


def distinct(batches: list[Any]) -> Any:
    return np.unique(np.concatenate(batches)) if batches else np.zeros(0, np.int64)


def untouched(count: int, dtype: Any) -> Any:
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | _MAP_NORESERVE
    return np.frombuffer(mmap.mmap(-1, (count + 1) * np.dtype(dtype).itemsize, flags=flags), dtype)
