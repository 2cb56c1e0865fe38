"""Lets the user's code go on past a failed check of unknown values, so that its later launches are seen."""

from __future__ import annotations

import ast
import builtins
import copy
import re
import sys
import types
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

import torch

from ..patching import around
from ..watch import SNAPSHOT_ATTRIBUTE
from .dependence import dependence

_EXCUSE, _IS_TRACED = "__trimton_excused__", "__trimton_traced__"
# Dynamo must not meet the `try`: it runs a whole function eagerly rather than break a graph in one.
_GUARD: Any = ast.parse(f"if {_IS_TRACED}(): pass\nelse:\n try: pass\n except:\n  if not {_EXCUSE}(None): raise").body[
    0
]
_INSTALLED = re.compile(r"(site|dist)-packages|python3\.\d+t?|torch|triton|trimton")
_EXPECTING = re.compile(r"[\w.]*[Rr]aises\w*\(AssertionError\b")
_NO_CHECK_FAILED = re.compile(r"DID NOT RAISE .*\bAssertionError\b|AssertionError not raised")
# They steer the program, or are faults in its shape.
_NEVER_CHECKS = (AttributeError, ImportError, LookupError, NameError, NotImplementedError, StopIteration, TypeError)


def _compile(path: Path) -> types.CodeType:
    """Triton reads kernels from the file, and so never sees the change."""
    tree = ast.parse(path.read_bytes(), path)
    if own_modules.folder:
        _Guards().visit(tree)
    return compile(tree, path, "exec", dont_inherit=True)


def run_as_main(entry: Path) -> None:
    module = types.ModuleType("__main__")
    module.__file__ = str(entry)
    # Kept alive: it may still be running, further down the stack.
    sys.modules.setdefault("trimton_probe_main", sys.modules["__main__"])
    sys.modules["__main__"] = module
    exec(_compile(entry), vars(module))


class _Guards(ast.NodeTransformer):
    """Guards each statement that binds nothing, since the code after it can do without it."""

    def visit(self, node: ast.AST) -> ast.AST:
        is_raise = isinstance(node, ast.Raise) and node.exc is not None
        if is_raise or isinstance(node, ast.Assert) or (isinstance(node, ast.Expr) and type(node.value) is ast.Call):
            return _guarded(node, is_raise)
        if isinstance(node, ast.With) and _expects_failed_check(node):
            return _guarded(self.generic_visit(node), is_raise=False)
        return node if isinstance(node, ast.expr) or _is_kernel(node) else self.generic_visit(node)


def _expects_failed_check(node: ast.With) -> bool:
    return any(not item.optional_vars and _EXPECTING.match(ast.unparse(item.context_expr)) for item in node.items)


def _is_kernel(node: ast.AST) -> bool:
    return any(getattr(decorator, "attr", "") == "jit" for decorator in getattr(node, "decorator_list", ()))


def _guarded(statement: ast.AST, is_raise: bool) -> ast.AST:
    guard = copy.deepcopy(_GUARD)
    for node in ast.walk(guard):
        ast.copy_location(node, statement)
        if isinstance(node, ast.Constant):
            node.value = is_raise
    guard.body = guard.orelse[0].body = [statement]
    return guard  # type: ignore[no-any-return]


def _is_excused(is_raise: bool) -> bool:
    error = sys.exc_info()[1]
    if error is None or hasattr(error, SNAPSHOT_ATTRIBUTE) or isinstance(error, _NEVER_CHECKS):
        return False
    is_verdict = isinstance(error, AssertionError) or type(error).__name__ in ("Failed", "GradcheckError")
    is_exit = isinstance(error, SystemExit) and bool(error.code)
    if not (is_verdict or is_exit or (is_raise and isinstance(error, Exception))):
        return False
    if _NO_CHECK_FAILED.match(str(error)) and dependence.feeds_block(error):
        return True
    return dependence.explains(error) or bool(own_modules.excuses and own_modules.excuses(error))


class OwnModules:
    """Those in the user's folder. Installed libraries keep their cached bytecode, and are excused where called."""

    folder: Path | None = None
    excuses: Callable[[BaseException], bool] | None = None  # checks of known values, where kernels are executed

    def are_in(self, folder: Path) -> None:
        if self.folder is None:
            setattr(builtins, _EXCUSE, _is_excused)
            setattr(builtins, _IS_TRACED, getattr(torch.compiler, "is_dynamo_compiling", bool))
            around(SourceFileLoader, "get_code", self._get_code)
        self.folder = folder

    def include(self, path: Path) -> bool:
        if not self.folder or not path.is_relative_to(self.folder):
            return False
        # The folder may hold a virtual environment, a whole Python, or a checkout of the toolchain.
        return not any(map(_INSTALLED.fullmatch, path.relative_to(self.folder).parts[:-1]))

    def _get_code(self, get_code: Callable[..., Any], loader: SourceFileLoader, name: str) -> Any:
        path = Path(loader.path)
        return _compile(path) if self.include(path) else get_code(loader, name)


own_modules = OwnModules()
