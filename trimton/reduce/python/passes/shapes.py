"""Smaller dimensions and fewer axes. Sizes that must agree are changed together, and none ever grows."""

import ast
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import cast

from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.passes.layouts import flatter_layout
from trimton.reduce.python.program import Program
from trimton.reduce.python.substitutes import substitutes_by_site
from trimton.reduce.python.syntax import called_name, operands
from trimton.reduce.python.types import Tensor

SMALLEST_FOR_DOT = 16
_TAKE_SHAPES = ("zeros", "full", "reshape", "view", "broadcast_to", "make_block_ptr", "advance")
_NEED_AXES = ("sum", "max", "min", "trans", "reshape", "ravel", "broadcast_to", "expand_dims")


def shrink_dimensions(program: Program) -> Iterator[Edit]:
    """Equal numbers all together; then those on one axis, for dimensions that are equal only by chance."""
    groups: dict[tuple[int, int | None], list[ast.Constant]] = defaultdict(list)
    for parent in ast.walk(program.tree):
        siblings = getattr(parent, "elts", None)
        for position, node in enumerate(ast.iter_child_nodes(parent)):
            if isinstance(node, ast.Constant) and type(node.value) is int and node.value > 1:
                groups[node.value, None].append(node)
                groups[node.value, position - len(siblings) if siblings else 0].append(node)
    has_reshape = any(called_name(site.node) == "reshape" for site in program.sites)
    for (value, axis), nodes in sorted(groups.items(), key=lambda item: (item[0][1] is not None, -item[0][0])):
        if axis is None or len(nodes) < len(groups[value, None]):
            for smaller in _smaller_sizes(value):
                if axis is None and has_reshape:
                    yield from resized(program, {value: smaller})
                else:
                    yield Edit(tuple(program.patch(node, str(smaller)) for node in nodes), (value, axis, smaller))


def shrink_all_dimensions(program: Program) -> Iterator[Edit]:
    """Every size at once, since the shapes of a dot, its scales and its layouts must keep fitting one another."""
    shapes = (found.shape for _, _, found in program.typed_sites() if isinstance(found, Tensor))
    if sizes := {size for shape in shapes for size in shape}:
        for most in (SMALLEST_FOR_DOT, 2 * SMALLEST_FOR_DOT):
            yield from resized(program, {size: most for size in sizes if size > most})
        yield from resized(program, {size: size // 2 for size in sizes if size > 1})


def resized(program: Program, sizes: Mapping[int, int]) -> Iterator[Edit]:
    """What is reshaped keeps as many elements as its new shape has."""
    numbers = [node for node in ast.walk(program.tree) if isinstance(node, ast.Constant) and type(node.value) is int]
    new = {node: sizes.get(cast(int, node.value)) for node in numbers}
    for call in (site.node for site in program.sites if called_name(site.node) == "reshape"):
        flat, *given = operands(call)
        shape = [node for each in given for node in getattr(each, "elts", [each]) if node in new]
        before = math.prod(node.value for node in shape)
        after = math.prod(new[node] or node.value for node in shape)
        new |= {node: after for node in ast.walk(flat) if node in new and node.value == before}
    if patches := [program.patch(node, str(size)) for node, size in new.items() if size and size != node.value]:
        yield Edit(tuple(patches), frozenset(sizes.items()))


def _smaller_sizes(value: int) -> list[int]:
    half = 1 << (value - 1).bit_length() - 1
    return sorted({size for size in (1, 2, SMALLEST_FOR_DOT, half) if size < value})


def drop_axes(program: Program) -> Iterator[Edit]:
    """One axis goes from every shape, subscript and layout of one rank. Or all are merged, for a failure by size."""
    ranks = defaultdict(list)
    calls = (site.node for site in program.sites if called_name(site.node) == "make_block_ptr")
    orders = {order for call in calls if isinstance(call, ast.Call) for order in call.args[5:]}
    for site in program.sites:
        is_shape = called_name(site.parent) in _TAKE_SHAPES or isinstance(site.parent, ast.Subscript)
        if site.function and is_shape and isinstance(site.node, ast.Tuple | ast.List) and len(site.node.elts) > 1:
            ranks[len(site.node.elts)].append(site.node)
    has_dot = any("dot" in called_name(site.node) for site in program.sites)
    for rank, shapes in sorted(ranks.items(), reverse=True):
        if rank == 2 and has_dot:
            continue
        for axis in range(rank):
            kept = [_row_major(rank - 1) if shape in orders else _without(axis, shape.elts) for shape in shapes]
            patches = [Patch(*program.span(s), _as_tuple(program, s, k)) for s, k in zip(shapes, kept, strict=True)]
            layouts = [program.patch(s.node, flat) for s in program.sites if (flat := flatter_layout(s.node, rank))]
            yield Edit((*patches, *layouts), (rank, axis))
        if all(isinstance(getattr(size, "value", None), int) for shape in shapes for size in shape.elts):
            flat_shapes = (f"[{math.prod(ast.literal_eval(shape))}]" for shape in shapes)
            yield Edit(tuple(map(program.patch, shapes, flat_shapes)), (rank, "merged"))


def _without(axis: int, sizes: list[ast.expr]) -> list[str]:
    return [ast.unparse(size) for position, size in enumerate(sizes) if position != axis]


def _row_major(rank: int) -> list[str]:
    return [str(axis) for axis in reversed(range(rank))]


def _as_tuple(program: Program, shape: ast.expr, sizes: list[str]) -> str:
    """A subscript's tuple has no brackets of its own."""
    items = ", ".join(sizes) + ","
    return f"({items})" if program.source(shape).startswith(("(", "[")) else items


def make_scalar(program: Program) -> Iterator[Edit]:
    """Every tensor at once, since no one of them can lose its shape alone."""
    substitutes_of = substitutes_by_site(program)
    for use_arguments in () if any("dot" in called_name(site.node) for site in program.sites) else (False, True):
        patches: list[Patch] = []
        for site, function, found in program.typed_sites():
            name, substitutes = called_name(site.node), substitutes_of[function]
            if isinstance(found, Tensor) and name in ("arange", "zeros", "full"):
                scalar = Tensor(found.dtype)
                value = (
                    substitutes.load(scalar, substitutes.scope(site.statement))
                    if use_arguments
                    else substitutes.zeros(scalar)
                )
                patches += [*value.patches, program.patch(site.node, value.source)] if value else []
            elif isinstance(found, Tensor) and (name in _NEED_AXES or isinstance(site.node, ast.Subscript)):
                (start, end), (inner_start, inner_end) = map(program.span, (site.node, operands(site.node)[0]))
                patches += [Patch(start, inner_start, "("), Patch(inner_end, end, ")")]
        if patches:
            yield Edit(tuple(patches), use_arguments)
