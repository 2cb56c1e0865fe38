"""What the interpreter notices while it runs a launch."""

from __future__ import annotations

import linecache
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import torch
import triton

from ..reports import BadOperation, Place, Race
from .arguments import Program

MOST_FAULTS = 64
OUT_OF_TIME = "it takes too long"
_LIBRARIES = (str(Path(triton.__file__).parent), str(Path(torch.__file__).parent))


class Stop(Exception):
    """The program cannot go on, as after a failed assert."""


class Unsupported(Exception):
    """The interpreter cannot say what this launch does."""


@dataclass
class Findings:
    program: Program = (0, 0, 0)  # that is running
    kernels: set[CodeType] = field(default_factory=set)
    faults: list[BadOperation] = field(default_factory=list)
    races: list[tuple[Race, Any]] = field(default_factory=list)  # each with all its elements
    # Ways in which a GPU may rightly differ from the interpreter.
    hazards: set[str] = field(default_factory=set)
    coarsest: int = 52  # the fewest bits of mantissa that any computed value had
    steps: int = 0  # lines that the running program has executed, where they are counted
    error: str | None = None
    deadline: float = float("inf")  # in processor time, which a busy machine does not stretch

    def check_time(self) -> None:
        """No signal can do this: a backward pass launches from a thread of autograd's."""
        if time.process_time() > self.deadline:
            raise Unsupported(OUT_OF_TIME)

    def add_fault(self, operation: str, **details: Any) -> None:
        self.faults.append(BadOperation(operation, self.place(), **details))
        if len(self.faults) >= MOST_FAULTS:
            raise Stop

    def place(self) -> Place:
        frames = []
        frame: FrameType | None = sys._getframe()
        while frame:
            if frame.f_code in self.kernels and not frame.f_code.co_filename.startswith(_LIBRARIES):
                frames.append(frame)
            frame = frame.f_back
        counters = {k: v for frame in frames[::-1] for k, v in frame.f_locals.items() if type(v) is int}
        line = linecache.getline(frames[0].f_code.co_filename, frames[0].f_lineno).strip() if frames else ""
        return Place(line, self.program, counters)
