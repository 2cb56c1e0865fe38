"""An autotuner's configs as plain values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")


def distinguished(configs: Sequence[Any]) -> list[dict[str, Any]]:
    """What sets each apart. None at all unless that is numbers and flags: a string may be a secret."""
    full = [{**each.kwargs, **{name: getattr(each, name, None) for name in _OPTIONS}} for each in configs]
    names = dict.fromkeys(name for each in full for name in each)
    differing = [name for name in names if len({repr(each.get(name)) for each in full}) > 1]
    short = [{name: each[name] for name in differing if name in each} for each in full]
    is_plain = all(value is None or type(value) in (bool, int, float) for each in short for value in each.values())
    return short if differing and is_plain else []
