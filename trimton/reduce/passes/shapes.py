"""Smaller dimensions and fewer axes. Sizes that must agree are changed together, and none ever grows."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from trimton.reduce.edit import Edit
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import called_name

SMALLEST_FOR_DOT = 16
_TAKE_SHAPES = ("zeros", "full", "reshape", "view", "broadcast_to")


def shrink_dimensions(program: Program) -> Iterator[Edit]:
    """Equal numbers all together; then those on one axis, for dimensions that are equal only by chance."""
    groups: dict[tuple[int, int | None], list[ast.Constant]] = defaultdict(list)
    for parent in ast.walk(program.tree):
        siblings = getattr(parent, "elts", None)
        for position, node in enumerate(ast.iter_child_nodes(parent)):
            if isinstance(node, ast.Constant) and type(node.value) is int and node.value > 1:
                groups[node.value, None].append(node)
                groups[node.value, position - len(siblings) if siblings else 0].append(node)
    for (value, axis), nodes in sorted(groups.items(), key=lambda item: (item[0][1] is not None, -item[0][0])):
        if axis is None or len(nodes) < len(groups[value, None]):
            for smaller in _smaller_sizes(value):
                yield Edit(tuple(program.patch(node, str(smaller)) for node in nodes), (value, axis, smaller))


def _smaller_sizes(value: int) -> list[int]:
    half = 1 << (value - 1).bit_length() - 1
    return sorted({size for size in (1, 2, SMALLEST_FOR_DOT, half) if size < value})


def drop_axes(program: Program) -> Iterator[Edit]:
    """One axis goes from every shape, and every subscript, of one rank."""
    ranks = defaultdict(list)
    for site in program.sites:
        is_shape = called_name(site.parent) in _TAKE_SHAPES or isinstance(site.parent, ast.Subscript)
        if site.function and is_shape and isinstance(site.node, ast.Tuple | ast.List) and len(site.node.elts) > 1:
            ranks[len(site.node.elts)].append(site.node)
    for rank, shapes in sorted(ranks.items(), reverse=True):
        for axis in range(rank):
            yield Edit(tuple(program.without(shape.elts[axis]) for shape in shapes), (rank, axis))
