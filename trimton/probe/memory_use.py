"""What fills a memory that a kernel overflows. The probe writes it and the engine reads it, so both import this."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from .launches import SourceLine

SHARED, TENSOR = "shared memory", "tensor memory"  # as Triton's error names them
TENSOR_MEMORY_COLUMNS = 512


@dataclass(frozen=True)
class Allocation:
    purpose: str
    operation: str  # of MLIR
    offset: int
    size: int | None  # of all its stages; None where it could not be measured
    shape: tuple[int, ...] = ()  # of one stage; for scratch space, of the operand
    dtype: str = ""
    stages: int = 1
    source: SourceLine | None = None
    at_peak: bool = False  # it is one of those that are live together when the memory is fullest
    caller: SourceLine | None = None  # the kernel's own line, where `source` is in a helper


@dataclass(frozen=True)
class MemoryUse:
    """In bytes or, for tensor memory, in columns."""

    memory: str
    required: int
    limit: int
    buffers: Sequence[Allocation]  # those at the peak first, and then by size
    unattributed: int  # what `required` has beyond the buffers at the peak
