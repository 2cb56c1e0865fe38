"""A block that spans a whole axis cannot shrink: no grid or loop would reach the rest of the data."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from trimton.bisect.knobs import Knob
from trimton.model.change import Role
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import called_name


def without_shrinking_axes(launch: Program, knobs: list[Knob]) -> Iterator[Knob]:
    """Its smaller sizes are still tried, as part of the problem."""
    for knob in knobs:
        if knob.role is not Role.BLOCK_SIZE or not (launch.entry and _spans_an_axis(knob.name, launch.entry)):
            yield knob
            continue
        smaller = {size: edit for size, edit in knob.settings.items() if int(size) < int(knob.value)}
        larger = {size: edit for size, edit in knob.settings.items() if size not in smaller}
        parts = (replace(knob, settings=larger), replace(knob, role=Role.PROBLEM, settings=smaller))
        yield from (part for part in parts if part.settings)


def _spans_an_axis(name: str, kernel: ast.FunctionDef) -> bool:
    """It gives shapes, and no offset or step is computed from it."""
    users = [
        node
        for node in ast.walk(kernel)
        for child in ast.iter_child_nodes(node)
        if isinstance(child, ast.Name) and child.id == name and not isinstance(node, ast.Compare)
    ]
    return bool(users) and all(isinstance(use, ast.Tuple | ast.List) or called_name(use) == "arange" for use in users)
