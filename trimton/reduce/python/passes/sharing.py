"""One value for several uses, with whatever sizes and dtypes must change for that."""

import ast
import functools
import itertools
import math
from collections.abc import Iterator

from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.passes.compound import compound
from trimton.reduce.python.passes.shapes import resized
from trimton.reduce.python.program import Program
from trimton.reduce.python.substitutes import substitutes_by_site
from trimton.reduce.python.syntax import assigned_name, called_name, head, operands, statements
from trimton.reduce.python.types import Tensor

_FORMATS = {"uint8": "e4m3"}  # of `dot_scaled`, where an operand's dtype does not go with any other


def share_operands(program: Program) -> Iterator[Edit]:
    """Each operand in place of another. Where their shapes differ, all their sizes become one."""
    for site, function, _ in program.typed_sites():
        typed = ((node, program.type_of(node, function)) for node in operands(site.node))
        values = [(node, found) for node, found in typed if isinstance(found, Tensor) and not found.pointer]
        for (kept, one), (lost, other) in itertools.permutations(values, 2):
            if len(one.shape) != len(other.shape) or program.source(kept) == program.source(lost):
                continue
            patches = (program.patch(lost, program.source(kept)), *_format(program, site.node, lost, one))
            key = (head(site.statement), head(site.node), head(kept), head(lost))
            if one.shape == other.shape:
                yield from compound(program, Edit(patches, key))
            elif "dot" in called_name(site.node) and min(*one.shape, *other.shape) > 1:
                for size in _square_sizes(one, other):
                    square = functools.partial(resized, sizes=dict.fromkeys((*one.shape, *other.shape), size))
                    yield from compound(program, Edit(patches, (key, size)), square)


def _square_sizes(one: Tensor, other: Tensor) -> list[int]:
    """The larger operand never grows."""
    most = max(math.prod(one.shape), math.prod(other.shape))
    return [size for size in sorted({*one.shape, *other.shape}) if size ** len(one.shape) <= most]


def _format(program: Program, call: ast.expr, operand: ast.expr, found: Tensor) -> Iterator[Patch]:
    """A scaled operand is followed by its scale and the name of its format."""
    arguments = call.args if isinstance(call, ast.Call) and called_name(call) == "dot_scaled" else []
    if operand in arguments[:1] and len(arguments) > 2 and (name := _FORMATS.get(found.dtype.rpartition(".")[2])):
        yield program.patch(arguments[2], repr(name))


def reuse_variables(program: Program) -> Iterator[Edit]:
    """An earlier variable of the same type takes over from a later one, which then needs no first value."""
    for kernel, substitutes in substitutes_by_site(program).items():
        assignments = [each for each in statements(kernel) if isinstance(each, ast.Assign) and assigned_name(each)]
        for statement in reversed(assignments):
            name, scope = assigned_name(statement), substitutes.scope(statement)
            mentions = [node for node in ast.walk(kernel) if isinstance(node, ast.Name) and node.id == name]
            if name in scope or sum(isinstance(node.ctx, ast.Store) for node in mentions) == 1:
                continue
            found, own = program.type_of(statement.targets[0], kernel), set(ast.walk(statement))
            if earlier := next((each for each, other in scope.items() if other == found), None):
                uses = (program.patch(node, earlier) for node in mentions if node not in own)
                yield Edit((program.patch(statement, "pass"), *uses), (name, earlier))
