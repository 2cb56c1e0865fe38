"""Takes a launch through the compiler only as far as the interpreter needs: the later stages take most of the time."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch

from .. import releases
from ..interpreter.arguments import Arguments
from ..real import hook


class _FarEnough(BaseException):
    pass


@dataclass
class Lowered:
    """As much of a compiled kernel as the interpreter reads, under the same names."""

    src: Any = None
    asm: dict[str, str] = field(default_factory=dict)


class Deferred:
    """What a launch returns. Few scripts look at it, and only then is it compiled."""

    def __init__(self, start: hook.Start) -> None:
        self._start = functools.cache(start)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._start(), name)

    def __getitem__(self, grid: Any) -> Any:
        return self._start()[grid]


class Lowering:
    def __init__(self) -> None:
        self._current: Lowered | None = None
        self._known: dict[Any, Any] = {}
        releases.around_compile(self._compile)
        releases.around_stages(self._lower)

    def of(self, arguments: Arguments, start: hook.Start) -> Any:
        if (key := _specialization(arguments)) not in self._known:
            self._current = lowered = Lowered()
            try:
                with contextlib.suppress(_FarEnough):
                    lowered = start()  # it returns where the kernel is compiled already
            finally:
                self._current = None
            self._known[key] = lowered
        return self._known[key]

    def _compile(self, compile_kernel: Callable[..., Any], source: Any, *args: Any, **kwargs: Any) -> Any:
        if self._current:
            self._current.src = source
        return compile_kernel(source, *args, **kwargs)

    def _lower(self, stage: str, lower: Callable[..., Any], *args: Any) -> Any:
        result = lower(*args)
        if self._current and stage in ("ttir", "ptx"):
            self._current.asm[stage] = str(result)
            # Only the PTX tells what the compiler has made of a promise.
            if stage == "ptx" or "divisibility = dense" not in self._current.asm[stage]:
                raise _FarEnough
        return result


def _specialization(arguments: Arguments) -> Any:
    """At least all that the compiled code depends on."""

    def traits(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value.dtype, value.storage_offset() * value.element_size() % 16
        if type(value) is int:
            return value == 1, value % 16 == 0, value.bit_length() > 31, value.bit_length() > 63
        return type(value) if value is None or type(value) is float else value if type(value) is bool else object()

    launch = arguments.launch
    fixed = {parameter.name for parameter in launch.kernel.params if parameter.is_constexpr}
    options = [item for item in launch.kwargs.items() if item[0] not in (*arguments.values, "grid")]
    given = (repr(value) if name in fixed else traits(value) for name, value in arguments.values.items())
    return launch.kernel, repr(options), *given
