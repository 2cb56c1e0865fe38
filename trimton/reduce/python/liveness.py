"""Which statements of a function matter. A value that feeds only itself around a loop does not."""

import ast
import functools
from collections.abc import Set

from trimton.reduce.python.syntax import Assignment, Block, called_name, reads, statements, targets, writes

_EFFECTS = ("atomic", "store", "asm", "scatter", "alloc")


class Liveness:
    def __init__(self, function: ast.FunctionDef, with_effects: Set[str], spared: Set[str] = frozenset()) -> None:
        """`with_effects` names the script's functions that do more than return. Assignments to `spared` all stay."""
        self._with_effects = with_effects
        self._spared = spared
        self._reads = functools.cache(reads)
        self.needed: set[ast.stmt] = set()
        self.needed_on_entry = self._before(function.body, set())

    def _before(self, block: Block, live: set[str]) -> set[str]:
        live = set(live)
        for statement in reversed(block):
            if isinstance(statement, Assignment) and _sets_only_names(statement):
                self._assign(statement, live)
            elif isinstance(statement, ast.If):
                live = self._branch(statement, live)
            elif isinstance(statement, ast.For) and not statement.orelse:
                live = self._loop(statement, live)
            elif not isinstance(statement, ast.Pass):
                self.needed.update([statement], statements(statement))
                live |= self._reads(statement)
        return live

    def _assign(self, statement: Assignment, live: set[str]) -> None:
        names = {name for target in targets(statement) for name in writes(target)}
        if not (live.isdisjoint(names) and self._spared.isdisjoint(names)) or self._has_effect(statement):
            self.needed.add(statement)
            live -= names
            live |= self._reads(statement)

    def _branch(self, statement: ast.If, live: set[str]) -> set[str]:
        before = self._before(statement.body, live) | self._before(statement.orelse, live)
        if self.needed.isdisjoint([*statement.body, *statement.orelse]):
            return live
        self.needed.add(statement)
        return before | self._reads(statement.test)

    def _loop(self, statement: ast.For, live: set[str]) -> set[str]:
        carried = live
        while (widened := carried | (self._before(statement.body, carried) - writes(statement.target))) != carried:
            carried = widened
        if self.needed.isdisjoint(statement.body) and live.isdisjoint(writes(statement.target)):
            return live
        self.needed.add(statement)
        return carried | self._reads(statement.iter)

    def _has_effect(self, statement: ast.stmt) -> bool:
        return has_effect(statement, self._with_effects)


def has_effect(node: ast.AST, with_effects: Set[str] = frozenset()) -> bool:
    names = [called_name(inner) for inner in ast.walk(node) if isinstance(inner, ast.Call)]
    return any(name in with_effects or any(word in name for word in _EFFECTS) for name in names)


def functions_with_effects(functions: list[ast.FunctionDef]) -> set[str]:
    names: set[str] = set()
    for function in functions:
        if any(isinstance(s, ast.Expr) and called_name(s.value) for s in statements(function)) or has_effect(
            function, names
        ):
            names.add(function.name)
    return names


def _sets_only_names(statement: Assignment) -> bool:
    parts = (part for target in targets(statement) for part in ast.walk(target))
    return not any(isinstance(part, ast.Attribute | ast.Subscript) for part in parts)
