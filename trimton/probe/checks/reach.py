"""Whether a call can lead to a launch, as far as its source and the module's variables tell."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import sys
import textwrap
import types
from collections.abc import Iterable, Mapping
from enum import IntEnum
from typing import Any

from .places import CARRIERS

DEPTH = 4
_PLAIN_TYPES = (
    *("builtins.str", "builtins.list", "builtins.dict", "builtins.set", "builtins.float", "io.TextIOWrapper"),
    *("torch.Tensor", "numpy.ndarray", "logging.Logger", "unittest.TestCase"),
)
_RUNNING_A_GRAPH = {"backward", "grad", "run", "compile"}
_MISSING = object()


class Reach(IntEnum):
    NONE = 0  # it computes, prints or checks
    UNKNOWN = 1
    LAUNCH = 2


def reach_of(nodes: Iterable[ast.AST], scope: Mapping[str, Any], depth: int = DEPTH) -> Reach:
    return max((_call(node.func, scope, depth) for node in nodes if isinstance(node, ast.Call)), default=Reach.NONE)


def _call(callee: ast.expr, scope: Mapping[str, Any], depth: int) -> Reach:
    if isinstance(callee, ast.Subscript):  # `kernel[grid](...)`, or one of a list of layers
        return Reach.LAUNCH if hasattr(_look_up(callee.value, scope), "arg_names") else Reach.UNKNOWN
    name, value = getattr(callee, "attr", ""), _look_up(callee, scope)
    if name in _RUNNING_A_GRAPH:
        return Reach.UNKNOWN
    if value is _MISSING:
        return Reach.NONE if _is_plain_method(name) else Reach.UNKNOWN
    if isinstance(value, type) and issubclass(value, BaseException):
        return Reach.NONE
    if inspect.isroutine(value) or isinstance(value, type) or type(value).__name__ in ("ufunc", "Quitter", "_Fail"):
        value = inspect.unwrap(value)
        if str(getattr(value, "__module__", None) or "builtins").partition(".")[0] in CARRIERS:
            return Reach.NONE
    return _function(value, depth - 1) if depth and isinstance(value, types.FunctionType) else Reach.UNKNOWN


@functools.cache
def _function(function: types.FunctionType, depth: int) -> Reach:
    try:
        definition: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
        body = [node for statement in definition.body for node in ast.walk(statement)]
    except (OSError, SyntaxError, AttributeError):
        return Reach.UNKNOWN
    return reach_of(body, function.__globals__, depth)


def _look_up(node: ast.expr, scope: Mapping[str, Any]) -> Any:
    if isinstance(node, ast.Name):
        return scope.get(node.id, vars(builtins).get(node.id, _MISSING))
    if isinstance(node, ast.Attribute) and isinstance(owner := _look_up(node.value, scope), types.ModuleType):
        return getattr(owner, node.attr, _MISSING)
    return _MISSING


def _is_plain_method(name: str) -> bool:
    owners = (path.partition(".") for path in _PLAIN_TYPES)
    return any(hasattr(getattr(sys.modules.get(module), kind, None), name) for module, _, kind in owners)
