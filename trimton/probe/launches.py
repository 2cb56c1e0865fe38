"""The record of one launch that reached the compiler. The probe writes it and the engine reads it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

NOT_OPTIONS = ("grid", "warmup", "stream", "device", "device_type")  # keywords that the compiler never sees


@dataclass(frozen=True)
class SourceLine:
    file: str  # relative to the project, or to where its package is installed
    line: int
    code: str = ""


@dataclass(frozen=True)
class Operation:
    """Of torch, in a compiled graph."""

    name: str
    source: SourceLine | None = None  # the user's line that made it or, in a backward graph, what it differentiates
    backward: bool = False


@dataclass(frozen=True)
class Origin:
    kernel: str
    source: SourceLine | None = None  # its `def`
    library: str | None = None  # None for the user's own kernel
    version: str | None = None
    caller: SourceLine | None = None  # the last of the user's own lines on the way to the launch
    test: str | None = None
    failing: SourceLine | None = None  # the line that the compiler objects to, where it names one
    config: Mapping[str, str] = field(default_factory=dict)  # its constexprs and options
    generated: bool = False  # by Inductor
    copied: bool = False  # by Inductor, which launches the copy without Triton's launcher
    template: str | None = None  # the operation whose hand-written kernel Inductor filled in
    operations: Sequence[Operation] = ()  # behind a generated kernel or, once it is reduced, behind what is left


@dataclass(frozen=True)
class LaunchRecord:
    origin: Origin  # only a first run traces more than the kernel's name
    compiled: bool
