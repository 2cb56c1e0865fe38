"""What the processes of one cell write down. The probe writes it and the engine reads it, so both import this."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..launches import Origin, SourceLine

# In the cell's folder.
EVENTS = "events"  # one `Event` a line
COMPILED = "compiled"  # a `Compilation` for each key that the cache lacked
WIDTH = "width"  # how many compilers each process may run now

# `raised` went to a handler, and `ruled_out` to an autotuner's. `escaped` is either, once it has ended a test.
# `ahead` is `started` for a config that the autotuner may never get to.
Fate = Literal["ahead", "started", "compiled", "failed", "raised", "ruled_out", "escaped"]


@dataclass(frozen=True)
class Settings:
    cache: str  # a folder of compilations, which the program can only read
    salt: str  # for the keys: all that they must cover and the program cannot see
    first_config: bool


@dataclass(frozen=True)
class Resources:
    shared_memory: int | None = None  # bytes
    registers: int | None = None  # of one thread
    spills: int | None = None  # 32-bit words of a thread's local memory, as Triton's `n_spills`


@dataclass(frozen=True)
class Compilation:
    """Of one kernel, whichever launch asks for it."""

    resources: Resources = Resources()
    written: Sequence[bool] = ()  # for each pointer, whether the kernel may write through it
    reply: Mapping[str, Any] | None = None  # of a failure, in the words of a trial's reply
    failing: SourceLine | None = None
    error: Sequence[Mapping[str, Any]] = ()  # the exception and its causes; none for a crash or a hang
    is_built: bool = False  # it got through the compiler, even if it then did not load
    files: Mapping[str, str] = field(default_factory=dict)  # Triton's own, in Base64, where a program reads them


@dataclass(frozen=True)
class Launched:
    key: str
    fate: Fate
    origin: Origin
    script: str | None = None  # of one that did not compile
    configs: Sequence[Mapping[str, bool | int | float | None]] = ()
    is_new: bool = False  # a compiler was started for it
    is_expected: bool = False  # its error, by `pytest.raises` or the like


@dataclass(frozen=True)
class Event:
    launched: Launched | None = None
    defined: Origin | None = None  # a `triton.jit` function of the user's own
    called: Sequence[SourceLine] = ()  # such functions, by a kernel that was launched
    tests: Mapping[str, str] = field(default_factory=dict)  # the latest state of each
    doubts: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by test, a reply that may show a gap
