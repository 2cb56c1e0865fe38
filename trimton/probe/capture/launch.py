"""One launch as a standalone script: the kernel, what it uses, and a call with each argument in its place."""

from __future__ import annotations

import inspect
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..launches import NOT_OPTIONS
from .definitions import Definitions

_SWITCH = re.compile(
    r"(TRITON|MLIR|LLVM|DISABLE|ENABLE|AMDGCN|NVPTX|PTXAS|OPTIMIZE|ALLOW_LHS|STORE_TMEM)_\w+(?<!_PATH)(?<!_DIR)(?<!_HOME)"
)


@dataclass(frozen=True)
class Launch:
    kernel: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    annotations: Mapping[str, str] = field(default_factory=dict)  # names in `tl`, for parameters that must get one


def to_script(launch: Launch, unrelated: Collection[str] = (), definitions: Definitions | None = None) -> str:
    """`unrelated` are the variables of the user's shell, which may hold secrets under names like a switch's."""
    definitions = definitions or Definitions()
    definitions.annotations[id(launch.kernel)] = launch.annotations
    name = definitions.source(launch.kernel)
    signature = inspect.signature(launch.kernel.fn)
    named = {key: value for key, value in launch.kwargs.items() if key in signature.parameters}
    bound = signature.bind(*launch.args, **named)
    bound.apply_defaults()
    arguments = [*map(definitions.source, bound.args), *_keywords(definitions, {**bound.kwargs, **_options(launch)})]
    call = f"{name}[{definitions.source(grid_of(launch, bound.arguments))}]({', '.join(arguments)})"
    imports = sorted(definitions.imports, key=lambda statement: (statement.startswith("from"), statement))
    return "\n".join([*_switches(unrelated), *imports, *definitions.constants, *definitions.functions, call]) + "\n"


def _switches(unrelated: Collection[str]) -> list[str]:
    """These were set by the reporter or the script. Triton reads some on import."""
    names = sorted(name for name in os.environ if _SWITCH.fullmatch(name) and name not in unrelated)
    return ["import os", *(f"os.environ[{name!r}] = {os.environ[name]!r}" for name in names)] if names else []


def _options(launch: Launch) -> dict[str, Any]:
    return {
        key: value
        for key, value in launch.kwargs.items()
        if key not in launch.kernel.arg_names and key not in NOT_OPTIONS and value is not None
    }


def _keywords(definitions: Definitions, values: dict[str, Any]) -> list[str]:
    return [f"{key}={definitions.source(value)}" for key, value in values.items()]


def grid_of(launch: Launch, arguments: dict[str, Any]) -> tuple[int, ...]:
    grid = launch.kwargs.get("grid") or (1,)
    return tuple(int(size) for size in (grid(dict(arguments)) if callable(grid) else grid))
