"""The target that a call of `triton.compile` is for, where the call or a switch decides it and not the GPU."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from .releases import NVIDIA_BACKEND, VERSION, source_has

_ARCHITECTURE = re.compile(r"(gfx[0-9a-f]+)|(?:sm_?)?(\d+)")


def named_target(args: Sequence[Any], kwargs: Mapping[str, Any]) -> str | None:
    given = dict(zip(("src", "target", "options"), args, strict=False), **kwargs)
    if (architecture := _architecture(given)) is None:
        return None
    match = _ARCHITECTURE.match(str(architecture))
    return (match[1] or f"sm_{match[2]}") if match else repr(architecture)


def _architecture(given: Mapping[str, Any]) -> object:
    if VERSION < (2, 3):
        return given.get("cc")
    target, options = given.get("target"), given.get("options")
    if source_has(NVIDIA_BACKEND, "override_arch"):
        chosen = options.get("arch") if isinstance(options, dict) else None
        if chosen := chosen or os.environ.get("TRITON_OVERRIDE_ARCH"):
            return chosen
    return target[1] if isinstance(target, (tuple, list)) and len(target) > 1 else getattr(target, "arch", None)
