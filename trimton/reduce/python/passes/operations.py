"""Taking an operation out, and keeping one of its operands."""

import ast
import itertools
from collections.abc import Iterator

from trimton.reduce.edit import Edit
from trimton.reduce.python.program import Program, Site
from trimton.reduce.python.syntax import called_name, expressions, head, needs_axes, operands
from trimton.reduce.python.types import Constant, Tensor, Type


def bypass_operations(program: Program) -> Iterator[Edit]:
    """For an operand of the same type, at any depth, so the kernel stays valid."""
    for site, function, found in program.typed_sites():
        if not isinstance(found, Constant):
            inner = (node for operand in operands(site.node) for node, _ in expressions(operand, site.node))
            alike = [node for node in inner if program.type_of(node, function) == found]
            # Leaves first: they remove the most. The rest is reached by `hoist_operands`.
            for node in (node for node in alike if isinstance(node, ast.Name)):
                yield _hoist(program, site, node)


def hoist_operands(program: Program) -> Iterator[Edit]:
    """For any operand that may fit, since Triton broadcasts and converts."""
    for site in program.sites:
        outer = program.type_of(site.node, site.function)
        for operand in operands(site.node):
            inner = program.type_of(operand, site.function)
            if not isinstance(operand, ast.Starred | ast.Slice) and _may_stand_in(site, inner, outer):
                yield _hoist(program, site, operand)


def add_operands(program: Program) -> Iterator[Edit]:
    """Where a failure needs two values to meet, or one to be used twice, a sum does it in the fewest tokens."""
    for site, function, found in program.typed_sites():
        if isinstance(found, Tensor) and not found.pointer and called_name(site.node):
            values = [node for node in operands(site.node) if _is_value(program.type_of(node, function))]
            for pair in itertools.combinations(values, 2):
                text = " + ".join(f"({program.source(node)})" for node in pair)
                yield program.replacing(site.node, text, (head(site.statement), head(site.node)))


def _is_value(found: Type | None) -> bool:
    return isinstance(found, Tensor) and not found.pointer


def _may_stand_in(site: Site, inner: Type | None, outer: Type | None) -> bool:
    if site.function is None:
        return True
    if isinstance(site.parent, ast.For):
        return False
    if isinstance(site.parent, ast.Expr):  # a bare value is dead code to the compiler, but the frontend still sees it
        return outer != Constant("None") and not isinstance(inner, Constant)
    if isinstance(outer, Tensor) and isinstance(inner, Tensor):
        keeps_axes = len(inner.shape) == len(outer.shape) or not needs_axes(site.parent)
        return outer.pointer == inner.pointer and keeps_axes
    if isinstance(outer, Tensor):
        return (
            isinstance(inner, Constant)
            and isinstance(site.node, ast.BinOp)
            and not (outer.pointer or needs_axes(site.parent))
        )
    return outer is None or (not isinstance(outer, Constant) and inner == outer)


def _hoist(program: Program, site: Site, operand: ast.expr) -> Edit:
    return program.replacing(site.node, program.source(operand), (head(site.statement), head(site.node), head(operand)))
