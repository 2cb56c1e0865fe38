"""A kernel as operations that feed one another, without the names and numbers that reduction changes."""

import ast
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

# How many operations may lie between two that still count as neighbours.
REACH = 6
# They mean the same to a reader, and reduction turns one into another.
SYNONYMS = {"static_range": "range", "zeros": "full", "zeros_like": "full", "cast": "to"}
MAX_OPERATIONS = 1500  # matching takes quadratic time
_RESULT = "return"  # no variable has this name


class TooLarge(Exception):
    pass


@dataclass(eq=False)
class Operation:
    name: str
    lines: frozenset[int]  # of its statement, and of the calls that led there
    traits: frozenset[str]  # the blocks around it, its keywords, its constants and its types
    inputs: dict["Operation", int] = field(default_factory=dict, repr=False)  # each with its distance
    users: dict["Operation", int] = field(default_factory=dict, repr=False)


@dataclass(frozen=True)
class _Place:
    values: dict[str, list[Operation]]  # what made each variable
    lines: frozenset[int] = frozenset()
    blocks: tuple[Operation, ...] = ()
    callers: tuple[str, ...] = ()

    def at(self, first: ast.stmt, last: ast.stmt | ast.expr) -> "_Place":
        return replace(self, lines=self.lines.union(range(first.lineno, (last.end_lineno or 0) + 1)))


def operations(functions: Sequence[ast.FunctionDef]) -> list[Operation]:
    """A helper is read at each place that calls it, as if it had been inlined."""
    reader = _Reader({function.name: function for function in functions})
    called = {_name(node) for each in functions for node in ast.walk(each) if _is_plain_call(node)}
    for function in functions:
        if function.name not in called:
            reader.block(function.body, _Place({}, callers=(function.name,)))
    return reader.found


class _Reader:
    def __init__(self, helpers: Mapping[str, ast.FunctionDef]) -> None:
        self.helpers = helpers
        self.found: list[Operation] = []
        self._calls = 0

    def block(self, statements: list[ast.stmt], place: _Place) -> None:
        for statement in statements:
            if isinstance(statement, ast.For | ast.While | ast.If):
                self._compound(statement, place)
            else:
                self._simple(statement, place.at(statement, statement))

    def _compound(self, statement: ast.For | ast.While | ast.If, place: _Place) -> None:
        header = statement.iter if isinstance(statement, ast.For) else statement.test
        here = place.at(statement, header)
        opener = self._add(type(statement).__name__, header, here, self._expression(header, here))
        self.block(statement.body + statement.orelse, replace(place, blocks=(*place.blocks, opener)))

    def _simple(self, statement: ast.stmt, place: _Place) -> None:
        made = self._expression(statement, place)
        if isinstance(statement, ast.Return):
            place.values[_RESULT] = made
        for node in ast.walk(statement):
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                place.values[node.id] = made

    def _expression(self, node: ast.AST, place: _Place) -> list[Operation]:
        """Returns the operations whose results make up its value."""
        match node:
            case ast.Name(id=variable):
                return place.values.get(variable, [])
            case ast.Call(func=ast.Name(id=helper)) if helper in self.helpers and helper not in place.callers:
                return self._inline(self.helpers[helper], node, place)
        parts = [node.value] if isinstance(node, ast.Assign) else ast.iter_child_nodes(node)
        inputs = list(dict.fromkeys(each for part in parts for each in self._expression(part, place)))
        return [self._add(name, node, place, inputs)] if (name := _name(node)) else inputs

    def _inline(self, helper: ast.FunctionDef, call: ast.Call, place: _Place) -> list[Operation]:
        self._calls += 1
        self._check_size()
        given = [(parameter.arg, value) for parameter, value in zip(helper.args.args, call.args, strict=False)]
        given += [(keyword.arg or "", keyword.value) for keyword in call.keywords]
        values = {name: self._expression(value, place) for name, value in given}
        self.block(helper.body, replace(place, values=values, callers=(*place.callers, helper.name)))
        return values.get(_RESULT, [])

    def _add(self, name: str, node: ast.AST, place: _Place, inputs: list[Operation]) -> Operation:
        self._check_size()
        blocks = [opener.name for opener in place.blocks]
        nesting = (f"{blocks.count(kind)} {kind}" for kind in ("For", "While", "If"))
        operation = Operation(name, place.lines, frozenset({*nesting, *_traits(node)}))
        for direct in (*inputs, *place.blocks[-1:]):
            for source, distance in {direct: 0, **direct.inputs}.items():
                if distance + 1 < operation.inputs.get(source, REACH + 1):
                    operation.inputs[source] = source.users[operation] = distance + 1
        self.found.append(operation)
        return operation

    def _check_size(self) -> None:
        if len(self.found) + self._calls > MAX_OPERATIONS:
            raise TooLarge


def _is_plain_call(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name)


def _name(node: ast.AST) -> str | None:
    match node:
        case ast.Call(func=ast.Attribute(attr=name) | ast.Name(id=name)):
            return SYNONYMS.get(name, name)
        case ast.BinOp(op=op) | ast.AugAssign(op=op) | ast.BoolOp(op=op) | ast.Compare(ops=[op, *_]):
            return type(op).__name__
        case ast.Subscript() | ast.IfExp():
            return type(node).__name__
    return None


def _traits(node: ast.AST) -> Iterable[str]:
    for part in ast.iter_child_nodes(node):
        if isinstance(part, ast.keyword):
            yield f"{part.arg}="
        match part.value if isinstance(part, ast.keyword) else part:
            case ast.Constant(value=value):
                yield repr(value)
            case ast.Attribute(attr=word) | ast.Name(id=word):
                yield word
            case ast.Tuple(elts=items):
                yield " ".join(type(item).__name__ if isinstance(item, ast.Slice) else "_" for item in items)
