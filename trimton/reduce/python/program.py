"""A script in canonical form, with what the compiler said about it."""

import ast
import itertools
from collections.abc import Hashable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from trimton.reduce.edit import Edit, Patch, splice
from trimton.reduce.python import tidy
from trimton.reduce.python.descriptors import narrow_blocks
from trimton.reduce.python.effects.guard import Guard, launch_guard
from trimton.reduce.python.size import estimate_tokens, simplicity
from trimton.reduce.python.syntax import callee, expressions, is_kernel, own_expressions, statements
from trimton.reduce.python.types import Type, read_type

Located = ast.stmt | ast.expr | ast.arg | ast.keyword | ast.alias


@dataclass(frozen=True)
class Site:
    """An expression where it stands."""

    node: ast.expr
    parent: ast.AST
    statement: ast.stmt
    function: ast.FunctionDef | None


@dataclass(frozen=True)
class Program:
    text: str
    captured: bool = False  # it is one launch as capture writes it, so all host code is known to be needed
    types: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)
    guard: Guard | None = field(
        default=None, compare=False, repr=False
    )  # made from the start, and handed on by each edit

    @classmethod
    def parse(
        cls, source: str, captured: bool = False, kernels_only: bool = False, suspects: Set[str] = frozenset()
    ) -> Self:
        """`kernels_only` and `suspects` are for a whole script's guard."""
        tree = ast.parse(source)
        guard = launch_guard(tree) if captured else Guard(tree, kernels_only, suspects)
        return cls(ast.unparse(tree) + "\n", captured, guard=guard)

    def with_types(self, types: Mapping[str, Any]) -> Self:
        return replace(self, types=types)

    @cached_property
    def size(self) -> tuple[int, ...]:
        return (estimate_tokens(self.text), *simplicity(self.text), len(self.text))

    @property
    def length(self) -> int:
        return self.size[0]

    def edited(self, edits: Sequence[Edit]) -> Self | None:
        try:
            tree = ast.parse(splice(self.text, edits))
        except (SyntaxError, RecursionError):
            return None
        undefined = self._repair(tree, all(edit.drops_orphans for edit in edits))
        # By name alone: inlining moves code between functions.
        if {name for _, name in undefined} - {name for _, name in self.survey.undefined}:
            return None
        if self.captured and narrow_blocks(tree) > narrow_blocks(self.tree):
            return None
        tidy.drop_filler(tidy.kernels_of(tree) if self.kernels_only else tree)
        edited = type(self)(ast.unparse(tree) + "\n", self.captured, guard=self.guard)
        return edited if not self.guard or self.guard.allows(tree) else None

    def _repair(self, tree: ast.Module, drops_orphans: bool) -> tidy.Names:
        """Gives the names that are left undefined."""
        if not self.kernels_only:
            tidy.add_missing_imports(tree)
            if drops_orphans:
                return tidy.drop_orphans(tree, self.survey.unused)
        elif drops_orphans:
            tidy.drop_dead_statements(tidy.kernels_of(tree), self.survey.unused)
        return tidy.survey(tree).undefined

    @property
    def kernels_only(self) -> bool:
        return self.guard is not None and self.guard.kernels_only

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse(self.text)

    @cached_property
    def survey(self) -> tidy.Survey:
        return tidy.survey(self.tree)

    @cached_property
    def kernels(self) -> list[ast.FunctionDef]:
        """Last first, which in a captured launch puts the entry before its helpers."""
        found = [node for node in statements(self.tree) if isinstance(node, ast.FunctionDef) and is_kernel(node)]
        return found[::-1]

    @cached_property
    def launch(self) -> ast.Call | None:
        match self.tree.body:
            case [*_, ast.Expr(value=ast.Call(func=ast.Subscript()) as call)] if self.captured:
                return call
        return None

    @cached_property
    def entry(self) -> ast.FunctionDef | None:
        """The kernel that `launch` launches."""
        return next((kernel for kernel in self.kernels if self.launch and kernel.name == callee(self.launch)), None)

    @cached_property
    def open_statements(self) -> list[tuple[ast.stmt, ast.FunctionDef | None]]:
        """Those that passes may change, last first so that uses go before definitions, each with its kernel."""
        owners = {statement: kernel for kernel in self.kernels for statement in statements(kernel)}
        found = [(statement, owners.get(statement)) for statement in statements(self.tree)]
        # A compound statement and its last part end together. The sort is stable, so the outer one comes first.
        found.sort(key=lambda pair: -(pair[0].end_lineno or 0))
        if self.kernels_only:
            return [(s, owner) for s, owner in found if owner]
        return [(s, owner) for s, owner in found if owner or not self.captured or isinstance(s, ast.Assign)]

    @cached_property
    def sites(self) -> list[Site]:
        return [
            Site(node, parent, statement, function)
            for statement, function in self.open_statements
            if function or not self.captured
            for root in own_expressions(statement)
            for node, parent in expressions(root, statement)
        ]

    def typed_sites(self) -> Iterator[tuple[Site, ast.FunctionDef, Type]]:
        for site in self.sites:
            if site.function and (found := self.type_of(site.node, site.function)):
                yield site, site.function, found

    def type_of(self, node: ast.expr | ast.arg, function: ast.FunctionDef | None) -> Type | None:
        return read_type(self.types.get(_type_key("value", node, function))) if function else None

    def was_reached(self, statement: ast.stmt, function: ast.FunctionDef) -> bool:
        return _type_key("statement", statement, function) in self.types

    def span(self, node: Located) -> tuple[int, int]:
        first = min([node, *getattr(node, "decorator_list", ())], key=lambda part: part.lineno)
        return self._offset(first.lineno, node.col_offset), self._offset(node.end_lineno or 0, node.end_col_offset or 0)

    def source(self, node: Located) -> str:
        return self.text[slice(*self.span(node))]

    def patch(self, node: Located, text: str) -> Patch:
        """Puts `text` in the node's place. Lines after the first are indented to match."""
        if isinstance(node, ast.expr) and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            text = text if text.isidentifier() else f"({text})"
        elif isinstance(node, ast.If) and self.source(node).startswith("elif"):
            text = f"else:\n{text}".replace("\n", "\n    ")
        return Patch(*self.span(node), text.replace("\n", "\n" + " " * node.col_offset))

    def replacing(self, node: Located, text: str, key: Hashable) -> Edit:
        return Edit((self.patch(node, text),), key)

    def before(self, statement: ast.stmt, text: str) -> Patch:
        start = self.span(statement)[0]
        return Patch(start, start, f"{text}\n".replace("\n", "\n" + " " * statement.col_offset))

    def after(self, statement: ast.stmt, text: str) -> Patch:
        end = self.span(statement)[1]
        return Patch(end, end, f"\n{text}".replace("\n", "\n" + " " * statement.col_offset))

    def without(self, item: Located, last: Located | None = None) -> Patch:
        """Takes an item, or all from it to `last`, out of a comma-separated list."""
        start, end = self.span(item)[0], self.span(last or item)[1]
        # A node's span leaves out the parentheses that the source has around it.
        while self.text[start - 1] == "(" and self.text[end] == ")" and self.text[start - 2] in "( ":
            start, end = start - 1, end + 1
        return Patch(start, end + 2 * self.text.startswith(", ", end), "")

    def unused_name(self, *choices: str, idea: Hashable = None) -> str:
        """The first choice that is free, or else the last with a number. Edits for one `idea` get the same name and
        others never do, so that any of them can be tried together."""
        if (choices, idea) not in self._invented:
            numbered = itertools.chain(choices, (f"{choices[-1]}{number}" for number in itertools.count(2)))
            taken = {*self._names, *self._invented.values()}
            self._invented[choices, idea] = next(name for name in numbered if name not in taken)
        return self._invented[choices, idea]

    @cached_property
    def _invented(self) -> dict[Hashable, str]:
        return {}

    @cached_property
    def _names(self) -> set[str]:
        return {getattr(node, field, "") for node in ast.walk(self.tree) for field in ("id", "arg", "name")}

    @cached_property
    def _lines(self) -> list[tuple[int, str]]:
        lines = self.text.split("\n")
        return list(zip(itertools.accumulate((len(line) + 1 for line in lines), initial=0), lines, strict=False))

    def _offset(self, line_number: int, utf8_column: int) -> int:
        start, line = self._lines[line_number - 1]
        return start + (utf8_column if line.isascii() else len(line.encode()[:utf8_column].decode()))


def _type_key(kind: str, node: Located, function: ast.FunctionDef) -> str:
    """Triton parses each function alone, dedented and without its decorators."""
    lines, columns = function.lineno - 1, function.col_offset
    start = f"{node.lineno - lines} {node.col_offset - columns}"
    return f"{function.name} {kind} {start} {(node.end_lineno or 0) - lines} {(node.end_col_offset or 0) - columns}"
