"""One launch: as many of its programs as there is time for, and any suspect again on its own."""

from __future__ import annotations

import collections
import contextlib
import functools
import itertools
import math
import re
import time
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from ..interpreter.arguments import Arguments, Program
from ..reports import Interpreted
from .binding import Binding
from .findings import Fault, Findings, Stop
from .kernel import read_kernel
from .lanes import width_of
from .machine import Machine
from .memory import Memory
from .parser import Operation

SAMPLE_SHARE = 0.05  # of the time, for a launch that cannot be finished
_PTX_LINE = re.compile(
    r"\.loc\s+\d+ (\d+) (\d+)|\b(?:ld|st)\.global[\w.:]*?(?:\.v(\d))?\.[bfsu](\d+)\b|cp\.async\.c\S+ [^;]*?\], (0x\w+)"
)


class Execution:
    def __init__(
        self,
        arguments: Arguments,
        source: Any,
        code: Mapping[str, Any],
        deadline: float,
        exposed: Collection[tuple[int, int]] = (),
        *,
        is_alone: bool = False,
        traces: bool = False,
    ) -> None:
        """`code` is the kernel after each stage of the compiler."""
        self.arguments = arguments
        self.kernel = read_kernel(code["ttir"])
        self.binding = Binding(arguments, source, self.kernel)
        self.findings = Findings(is_alone, traces)
        self.total = math.prod(arguments.grid)
        self.executed = 0
        self._ptx = code.get("ptx", "")
        self._deadline = deadline
        buffers, grid = self.binding.by_position, arguments.grid
        self.memory = Memory(self.kernel, buffers, grid, self.findings, self._vector_bytes, exposed)
        self._machine = Machine(self.kernel, self.memory, self.findings, grid, deadline)
        self.alone = functools.partial(Execution, arguments, source, code, exposed=exposed, is_alone=True)

    def run(self, programs: Any) -> None:
        """What it writes can be taken back until `commit`."""
        with np.errstate(all="ignore"), contextlib.suppress(Stop):
            self._machine.run(self.binding.values, np.array(programs, np.int32).reshape(3, -1))

    def roll_back(self) -> None:
        for buffer in self.binding.buffers:
            buffer.roll_back()

    def suspects(self) -> Iterator[Program]:
        """Runs the grid. At each program that faults, the buffers are as they were before its batch."""
        started, findings = time.process_time(), self.findings
        has_overrun = False
        for batch in self._batches():
            self.run(np.unravel_index(batch, self.arguments.grid, order="F"))
            crashed = any(fault.is_crash for fault in findings.faults)
            if findings.suspect and (crashed or not has_overrun):
                self.roll_back()
                yield findings.suspect
                self.memory.forget(self.kernel.written)
                has_overrun = True
            for buffer in self.binding.buffers:
                buffer.commit()
            self.executed += len(batch)
            if crashed or self._is_enough(started):
                return

    def _batches(self) -> Iterator[Any]:
        """A large grid's corners and edges come first: that is where most accesses go too far."""
        size, grid = self.kernel.batch, self.arguments.grid
        first = np.zeros(0, np.int64)
        if self.total > size and not self.kernel.waits:
            corners = itertools.product(*((count - 1, 0) for count in grid))
            edges = itertools.product(*((count - 1, 0, max(0, count - 2), count // 2) for count in grid))
            ids = np.array(list(dict.fromkeys(itertools.chain(corners, edges))))
            first = np.ravel_multi_index(tuple(ids.T), grid, order="F")
        self._edges = len(first)
        yield from (first[start : start + size] for start in range(0, len(first), size))
        for start in range(0, self.total, size):
            if len(rest := np.setdiff1d(np.arange(start, min(start + size, self.total)), first, assume_unique=True)):
                yield rest

    def _is_enough(self, started: float) -> bool:
        now, allowed = time.process_time(), self._deadline - started
        if now > self._deadline:
            return True
        if self.executed < self._edges + self.kernel.batch:
            return False
        outputs = [self.binding.by_position[at] for at in self.kernel.written if at in self.binding.by_position]
        is_hopeless = (now - started) / self.executed * self.total > allowed
        is_blind = all(buffer.is_unknown for buffer in outputs) and not self.kernel.follows_data
        return is_blind or (is_hopeless and now - started > SAMPLE_SHARE * allowed)

    def _vector_bytes(self, access: Operation) -> int:
        """The narrowest instruction that the compiler made of it."""
        place = access.locations[0][1:] if access.locations else None
        return min(_access_widths(self._ptx).get(place) or [width_of(access.types[0].element)])

    @property
    def culprit(self) -> Fault | None:
        counting = [fault for fault in self.findings.faults if fault.counts]
        return max(counting, key=lambda fault: fault.is_crash, default=None)

    def report(self) -> Interpreted:
        buffers, faults = self.binding.buffers, [fault.found for fault in self.findings.faults if fault.counts]
        extents, lowest = ({each.name: getattr(each, end) for each in buffers} for end in ("extent", "lowest"))
        read = [each.name for each in buffers if each.inputs]
        return Interpreted(faults, None, sorted(self.findings.hazards), extents, lowest, read)


@functools.lru_cache(maxsize=16)
def _access_widths(ptx: str) -> dict[Any, list[int]]:
    """By line and column."""
    widths: dict[Any, list[int]] = collections.defaultdict(list)
    place = None
    for line, column, count, bits, copied in _PTX_LINE.findall(ptx):
        if line:
            place = (int(line), int(column))
        else:
            widths[place].append(int(copied, 16) if copied else int(count or 1) * int(bits) // 8)
    return widths
