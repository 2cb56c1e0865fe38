"""A compiler's exception as JSON, so that a later process can raise it. Unlike a pickle, reading it runs nothing."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from ..exceptions import chain


def flattened(error: BaseException) -> list[dict[str, Any]]:
    return [
        {
            "classes": [[each.__module__, each.__name__] for each in type(link).__mro__],
            "args": [each if _is_plain(each) else str(each) for each in link.args],
            "attributes": {name: value if _is_plain(value) else None for name, value in vars(link).items()},
        }
        for link in chain(error)
    ]


def rebuilt(links: Sequence[Mapping[str, Any]]) -> BaseException:
    first, *causes = links
    found = (getattr(sys.modules.get(module), name, None) for module, name in first["classes"])
    kind = next(each for each in found if isinstance(each, type) and issubclass(each, BaseException))
    error = kind.__new__(kind)
    error.args = tuple(first["args"])
    vars(error).update({name: value for name, value in first["attributes"].items() if not name.startswith("trimton")})
    error.__cause__ = rebuilt(causes) if causes else None
    return error


def _is_plain(value: object) -> bool:
    return value is None or type(value) in (bool, int, float, str)
