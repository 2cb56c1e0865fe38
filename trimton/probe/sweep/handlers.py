"""Whether anything on the stack could catch an exception. If nothing could, the program need not be given it."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
import linecache
import sys
import textwrap
import traceback
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType, FrameType
from typing import Any

_TOOLCHAIN = ("torch", "triton", __name__.partition(".")[0])
_NEVER_SUPPRESS = (*_TOOLCHAIN, "_io", "_thread", "tempfile", "warnings")  # by their context managers
_SUPPRESSING = ("_pytest.raises", "_pytest.python_api", "contextlib", "torch.testing", "unittest.case")
# These only report what the user's function raised.
_RUNNERS = (
    "_pytest.python",
    "_pytest.fixtures",
    "multiprocessing.pool",
    "multiprocessing.process",
    "torch.multiprocessing.spawn",
    "concurrent.futures.process",
    "threading",
)
_UNITTEST_CALLERS = ("_callSetUp", "_callTestMethod", "_callTearDown")
_TEST_LIBRARIES = ("_pytest.", "unittest.", "numpy.testing", "torch.testing")
_IMPORTERS = ("importlib", "_frozen_importlib", "_frozen_importlib_external", "runpy")
_UNKNOWN = object()
MOST_DEPTH = 4  # of context managers within each other


def may_be_caught(kind: type[BaseException] | None = None) -> bool:
    """Of any kind, unless one is given. In doubt it may, and the program then runs as it would on a card."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        module = str(frame.f_globals.get("__name__"))
        if module in _RUNNERS:
            break
        if module == "unittest.case" and frame.f_code.co_name in _UNITTEST_CALLERS:
            return bool(getattr(frame.f_locals["self"]._outcome, "expecting_failure", False))
        is_passive = module.partition(".")[0] in _IMPORTERS or module.startswith(f"{__package__}.")
        if is_passive or not getattr(frame.f_code, "co_exceptiontable", True):
            continue
        blocks = _blocks(frame.f_code.co_filename)
        if blocks is None or any(_catches(block, frame, kind) for block in _around(blocks, frame, line)):
            return True
    return False


def is_expected() -> bool:
    """Whether a test asks for an error here, which a mere `except` does not."""
    for frame, line in traceback.walk_stack(sys._getframe()):
        if _asks_for_error(frame.f_globals.get("__name__"), frame.f_code.co_name):
            return True
        blocks = _around(_blocks(frame.f_code.co_filename) or [], frame, line)
        items = (item for block in blocks for item in getattr(block, "items", ()))
        for value in (_value(node, _scopes(frame)) for item in items for node in ast.walk(item.context_expr)):
            kind = value if inspect.isroutine(value) or isinstance(value, type) else type(value)
            if _asks_for_error(getattr(kind, "__module__", None), getattr(kind, "__name__", "")):
                return True
    return False


def _asks_for_error(module: object, name: str) -> bool:
    return f"{module}.".startswith(("pytest.", *_TEST_LIBRARIES)) and "raises" in name.lower()


@functools.cache
def _blocks(file: str) -> list[Any] | None:
    with contextlib.suppress(SyntaxError, ValueError):
        if lines := linecache.getlines(file):
            nodes = ast.walk(ast.parse("".join(lines)))
            return [node for node in nodes if hasattr(node, "handlers") or isinstance(node, ast.With | ast.AsyncWith)]
    return None


def _around(blocks: list[Any], frame: FrameType, line: int) -> Iterator[Any]:
    own = (block for block in blocks if block.lineno >= frame.f_code.co_firstlineno)
    return (block for block in own if block.body[0].lineno <= line <= block.body[-1].end_lineno)


def _catches(block: Any, frame: FrameType, kind: type[BaseException] | None) -> bool:
    module = str(frame.f_globals.get("__name__"))
    is_toolchains = module.partition(".")[0] in _TOOLCHAIN and not module.startswith(_SUPPRESSING)
    if not hasattr(block, "handlers"):
        return not is_toolchains and any(
            _may_suppress(_manager(item.context_expr, _scopes(frame))) for item in block.items
        )
    handlers = (each for each in block.handlers if not (is_toolchains and _raises_again(each.body[-1])))
    return any(_matches(each.type, frame, kind) for each in handlers)


def _raises_again(last: ast.stmt) -> bool:
    if isinstance(last, ast.Try) and last.finalbody:
        return _raises_again(last.finalbody[-1])
    return isinstance(last, ast.Raise) and (last.exc is None or isinstance(last.exc, ast.Name))


def _matches(named: ast.expr | None, frame: FrameType, kind: type[BaseException] | None) -> bool:
    if isinstance(named, ast.Tuple):
        return any(_matches(each, frame, kind) for each in named.elts)
    caught = _value(named, _scopes(frame))
    if not isinstance(caught, type):
        return True
    return issubclass(kind, caught) if kind else issubclass(caught, Exception) or caught is BaseException


def _may_suppress(manager: Any, depth: int = 0) -> bool:
    """Of a context manager, its class, or a function that makes one."""
    if generator := getattr(getattr(manager, "gen", None), "gi_frame", None):  # `contextlib.contextmanager`'s
        return _yields_to_handler(generator.f_code, generator.f_globals, depth)
    kind = manager if isinstance(manager, type) or inspect.isroutine(manager) else type(manager)
    module = str(getattr(kind, "__module__", ""))
    if kind is contextlib.nullcontext or kind is open:
        return False
    if module.startswith(_SUPPRESSING) or manager is _UNKNOWN or depth > MOST_DEPTH:
        return True
    if module.partition(".")[0] in _NEVER_SUPPRESS:
        return False
    function: Any = inspect.unwrap(getattr(kind, "__exit__", kind))
    if not hasattr(function, "__code__") or not (nodes := _nodes(function.__code__)):
        return True
    if isinstance(kind, type):
        returned = (node.value for node in nodes if isinstance(node, ast.Return) and node.value)
        return not all(isinstance(each, ast.Constant) and not each.value for each in returned)
    return _yields_to_handler(function.__code__, function.__globals__, depth)


def _yields_to_handler(code: CodeType, names: dict[str, Any], depth: int) -> bool:
    """Or returns a manager that has one. What it keeps in a local variable is taken to have none."""
    nodes = _nodes(code)
    inner = [node.context_expr for node in nodes if isinstance(node, ast.withitem)]
    inner += [node.value for node in nodes if isinstance(node, ast.Return) and isinstance(node.value, ast.Call)]
    managers = [each for node in inner if (each := _manager(node, [names])) is not _UNKNOWN]
    tried = (each for node in nodes if getattr(node, "handlers", None) for line in node.body for each in ast.walk(line))
    return (
        not nodes
        or any(isinstance(each, ast.Yield) for each in tried)
        or any(_may_suppress(each, depth + 1) for each in managers)
    )


@functools.cache
def _nodes(code: CodeType) -> list[Any]:
    with contextlib.suppress(OSError, SyntaxError):
        return list(ast.walk(ast.parse(textwrap.dedent(inspect.getsource(code)))))
    return []


def _manager(node: ast.expr, scopes: Sequence[Mapping[str, Any]]) -> Any:
    return _value(node.func if isinstance(node, ast.Call) else node, scopes)


def _value(node: ast.AST | None, scopes: Sequence[Mapping[str, Any]]) -> Any:
    if isinstance(node, ast.Name):
        return next((scope[node.id] for scope in scopes if node.id in scope), _UNKNOWN)
    if isinstance(node, ast.Attribute):
        with contextlib.suppress(Exception):  # a property may raise anything
            return getattr(_value(node.value, scopes), node.attr)
    return _UNKNOWN


def _scopes(frame: FrameType) -> Sequence[Mapping[str, Any]]:
    return frame.f_locals, frame.f_globals, frame.f_builtins
