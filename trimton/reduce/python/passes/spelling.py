"""Shorter ways to write the same thing."""

import ast
from collections.abc import Iterator

from trimton.reduce.edit import Edit
from trimton.reduce.python.passes.compound import compound
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import assigned_name, called_name, head, operands
from trimton.reduce.python.types import Tensor

_CASTS = {"tl.float32": "{} * 1.0", "tl.int32": "{} + 0"}


def assign_in_place(program: Program) -> Iterator[Edit]:
    for statement, function in program.open_statements:
        match statement:
            case ast.Assign([ast.Name(name) as target], ast.BinOp(ast.Name(left), op, right)) if function:
                if name == left:
                    yield program.replacing(statement, ast.unparse(ast.AugAssign(target, op, right)), name)


def cast_by_arithmetic(program: Program) -> Iterator[Edit]:
    for site, _, found in program.typed_sites():
        if called_name(site.node) == "to" and isinstance(found, Tensor) and found.dtype in _CASTS:
            text = _CASTS[found.dtype].format(f"({program.source(operands(site.node)[0])})")
            yield program.replacing(site.node, text, head(site.statement))


def choose_by_expression(program: Program) -> Iterator[Edit]:
    """A branch that only sets one variable becomes a conditional expression, which can then be inlined."""
    for statement, function in program.open_statements:
        match statement:
            case ast.If(test, [ast.Assign(value=value) as then], [] | [ast.Assign()] as otherwise) if function:
                if (name := assigned_name(then)) and all(assigned_name(each) == name for each in otherwise):
                    other = getattr(otherwise[0], "value", None) if otherwise else None
                    chosen = ast.unparse(ast.IfExp(test, value, other or ast.Name(name)))
                    yield from compound(program, program.replacing(statement, f"{name} = {chosen}", name))
