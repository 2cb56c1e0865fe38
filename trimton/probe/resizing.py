"""The action that asks the interpreter whether a launch writes the same with other block sizes."""

from __future__ import annotations

import zlib
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from . import script
from .capture.launch import Launch
from .facts import Facts
from .interpreter.arguments import Arguments, Storage
from .interpreter.buffers import Buffer, distinct
from .interpreter.interpretation import interpret
from .journal import Journal
from .real import hook
from .request import Request

TOLERANCE = 0.03  # of a value and of the typical one: sums in half precision now round at other places
LARGEST_BYTE = 8


class _RandomStorage(Storage):
    """Made page by page, as it is read. An integer wider than a byte may be an index, and so is zero."""

    def bytes_between(self, start: int, stop: int) -> Any:
        count = (min(stop, len(self.raw)) - start) // self.dtype.itemsize
        random = np.random.default_rng([zlib.crc32(self.name.encode()), start])
        if self.dtype.is_floating_point:
            values = random.uniform(-0.25, 0.75, count)
        else:
            values = random.integers(0, 1 if _holds_zeros(self) else LARGEST_BYTE, count)
        with torch._C.DisableTorchFunction():
            return torch.from_numpy(values).to(self.dtype).view(torch.uint8).numpy()


def _holds_zeros(storage: Storage) -> bool:
    return bool(not storage.dtype.is_floating_point and storage.dtype.itemsize > 1)


def run(request: Request, journal: Journal) -> None:
    def compare(launch: Launch, _start: hook.Start) -> None:
        given = Arguments.of(launch)
        given = replace(given, storages=[_RandomStorage(**vars(each)) for each in given.storages])
        journal.note(Facts(writes_the_same=_writes_the_same(given, request)))

    hook.handle_launches(compare)
    script.run(request, journal)


def _writes_the_same(given: Arguments, request: Request) -> bool:
    first, middle, last = ([(size - 1) * share // 2 for size in given.grid] for share in range(3))
    programs, written, zeros = list(dict.fromkeys(map(tuple, (first, middle, last)))), [], []
    for arguments in (given, replace(given, values={**given.values, **request.resized})):
        memory = interpret(arguments, programs, request.explain_seconds)
        if memory.findings.error or memory.findings.faults:
            return False
        written.append([_written(buffer) for buffer in memory.buffers])
        zeros.append([distinct(buffer.inputs) for buffer in memory.buffers if _holds_zeros(buffer.storage)])
    if not all(map(np.array_equal, *zeros)):  # such as a table with an entry for each block: zeros hide which is read
        return False
    # With a length of zero no loop runs, and any block would do.
    is_telling = any(len(values[values.isfinite()].unique()) > 1 for _, values in written[0])
    return is_telling and all(map(_agree, *written))


def _written(buffer: Buffer) -> tuple[Any, Any]:
    elements = distinct(buffer.outputs)
    return elements, buffer.values(elements).double() if len(elements) else torch.zeros(0).double()


def _agree(before: tuple[Any, Any], after: tuple[Any, Any]) -> bool:
    if not np.array_equal(before[0], after[0]):
        return False
    typical = before[1].nan_to_num(0, 0, 0).abs().mean().nan_to_num().item()
    return bool(torch.allclose(after[1], before[1], TOLERANCE, TOLERANCE * typical, equal_nan=True))
