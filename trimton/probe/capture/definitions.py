"""A kernel's source, with all that it refers to gathered from wherever it was defined."""

from __future__ import annotations

import ast
import dataclasses
import enum
import inspect
import re
import sys
import textwrap
import types
from collections.abc import Mapping
from typing import Any

import triton
import triton.language as tl

from .. import releases
from .literals import MODULE_IMPORTS, Literals, Unwritable, is_from_toolchain

_MISSING = object()
_JIT_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "noinline", "debug")


class Definitions(Literals):
    def __init__(self) -> None:
        super().__init__()
        self.constants: list[str] = []
        self.functions: list[str] = []  # each after those that it uses
        self.annotations: dict[int, Mapping[str, str]] = {}  # to add to a function, by its id
        self._names: dict[Any, str] = {}

    def other(self, value: Any) -> str:
        if isinstance(value, enum.Enum) and not isinstance(value, int | str):
            return f"{self.other(type(value))}.{value.name}"
        if isinstance(value, enum.Enum):
            return self.source(value.value)
        if isinstance(value, tuple) and hasattr(value, "_fields"):
            return f"{self.other(type(value))}({', '.join(map(self.marked, value))})"
        if dataclasses.is_dataclass(type(value)):
            return f"{self.other(type(value))}({self._fields(value)})"
        if hasattr(value, "item") and not callable(value):  # a numpy scalar
            return self.source(value.item())
        if not callable(value) or not hasattr(value, "__name__"):
            return super().other(value)
        if is_from_toolchain(inspect.unwrap(value)):
            return self.reference(value)
        if id(value) not in self._names:
            self._define(value)
        return self._names[id(value)]

    def global_name(self, name: str, value: Any, as_constexpr: bool) -> str:
        """An expression for `value`, which a function reached as the global `name`."""
        if isinstance(value, types.ModuleType | tl.dtype) or (callable(value) and not isinstance(value, tl.constexpr)):
            return self.source(value)
        source = self.marked(tl.constexpr(value) if as_constexpr and not isinstance(value, tl.constexpr) else value)
        if (name, source) not in self._names:
            needs_definition = set(re.findall(r"\w+", source)) & set(self._names.values())
            self._names[name, source] = self._claim(name)
            (self.functions if needs_definition else self.constants).append(f"{self._names[name, source]} = {source}")
        return self._names[name, source]

    def _define(self, value: Any) -> None:
        name = self._names[id(value)] = self._claim(value.__name__)
        if isinstance(value, type) and hasattr(value, "_fields"):
            self.imports.add("from collections import namedtuple")
            self.constants.append(f"{name} = namedtuple({name!r}, {list(value._fields)})")
            return
        is_jit = isinstance(value, releases.jit_types())
        original = inspect.unwrap(value.fn if is_jit else value)
        try:
            node = ast.parse(value.src if is_jit else textwrap.dedent(inspect.getsource(original))).body[0]
        except (OSError, TypeError) as error:
            raise Unwritable(f"{value.__name__}, which has no source") from error
        if not isinstance(node, ast.FunctionDef | ast.ClassDef):
            raise Unwritable(value.__name__)
        node.name = name
        self._taken |= _bound_names(node)
        if is_jit:
            node.decorator_list = []
        is_kernel = isinstance(value, triton.JITFunction) or isinstance(node, ast.ClassDef)
        _Resolver(self, _scope_of(original), _bound_names(node), is_kernel).resolve(node)
        if is_jit:
            node.decorator_list = [_parse(self._decorator(value))]
        for parameter in node.args.args if isinstance(node, ast.FunctionDef) else ():
            if kind := self.annotations.get(id(value), {}).get(parameter.arg):
                parameter.annotation = _parse(f"{self.module(tl)}.{kind}")
        self.functions.append(ast.unparse(node))

    def _decorator(self, function: Any) -> str:
        if type(function).__name__ == "ConstexprFunction":
            return f"{self.module(triton)}.constexpr_function"
        is_gluon = getattr(function, "is_gluon", bool)()
        decorator = f"{self.module(sys.modules['triton.experimental.gluon'] if is_gluon else triton)}.jit"
        values = {option: getattr(function, option, None) for option in _JIT_OPTIONS}
        options = [
            f"{option}={value if value is True else self._parameter_names(function, value)}"
            for option, value in values.items()
            if value
        ]
        return f"{decorator}({', '.join(options)})" if options else decorator

    def _parameter_names(self, function: Any, parameters: Any) -> list[str]:
        return sorted(function.arg_names[item] if isinstance(item, int) else item for item in parameters)


class _Resolver(ast.NodeTransformer):
    """Replaces each global name, or attribute of a module, by an expression that stands without its module."""

    def __init__(self, definitions: Definitions, scope: dict[str, Any], local_names: set[str], is_kernel: bool) -> None:
        self._definitions = definitions
        self._scope = scope
        self._locals = local_names
        self._needs_constexpr = is_kernel and releases.VERSION >= (3, 0)
        self._written: set[ast.Name] = set()

    def resolve(self, definition: ast.AST) -> None:
        self.generic_visit(definition)
        hiding = {name.id for name in self._written} & self._locals
        for node in ast.walk(definition):
            if isinstance(node, ast.Name) and node.id in hiding and node not in self._written:
                node.id += "_local"
            elif isinstance(node, ast.arg) and node.arg in hiding:
                node.arg += "_local"

    def _write(self, name: str, value: Any, as_constexpr: bool) -> ast.expr:
        expression = _parse(self._definitions.global_name(name, value, as_constexpr and self._needs_constexpr))
        self._written.update(node for node in ast.walk(expression) if isinstance(node, ast.Name))
        return expression

    def visit_Name(self, node: ast.Name) -> ast.expr:
        value = self._look_up(node)
        # Up to 3.2 an annotation makes a global a constexpr.
        annotated = releases.source_has("compiler/code_generator.py", 'get("__annotations__"') and "constexpr" in str(
            self._scope.get("__annotations__", {}).get(node.id)
        )
        return node if value is _MISSING else self._write(node.id, value, annotated)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        owner, value = self._look_up(node.value), self._look_up(node)
        if value is _MISSING or (is_from_toolchain(owner) and getattr(value, "__name__", None) not in MODULE_IMPORTS):
            return self.generic_visit(node)
        return self._write(node.attr, value, as_constexpr=True)

    def visit_arg(self, node: ast.arg) -> ast.arg:
        if isinstance(node.annotation, ast.Constant) and node.annotation.value == "tl.constexpr":
            node.annotation = _parse(f"{self._definitions.module(tl)}.constexpr")
        elif node.annotation:
            node.annotation = self.visit(node.annotation)
        return node

    def _look_up(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            return _MISSING if node.id in self._locals else self._scope.get(node.id, _MISSING)
        if isinstance(node, ast.Attribute):
            owner = self._look_up(node.value)
            if isinstance(owner, types.ModuleType) or (isinstance(owner, type) and not is_from_toolchain(owner)):
                return getattr(owner, node.attr, _MISSING)
        return _MISSING


def _parse(source: str) -> ast.expr:
    return ast.parse(source, mode="eval").body


def _scope_of(definition: Any) -> dict[str, Any]:
    if isinstance(definition, type):
        return vars(sys.modules[definition.__module__])
    cells = zip(definition.__code__.co_freevars, definition.__closure__ or (), strict=True)
    return {**definition.__globals__, **{name: cell.cell_contents for name, cell in cells}}


def _bound_names(definition: ast.AST) -> set[str]:
    nodes = list(ast.walk(definition))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}
