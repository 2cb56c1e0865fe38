"""Finds the first statement of a miscompiled program whose value on the card is not the interpreter's."""

import ast
import math
from collections.abc import Iterator

from trimton.reduce.edit import Edit, Patch, splice
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import statements
from trimton.reduce.python.types import Tensor

WITNESS = "witness"
UNREACHED = -54321.0  # stays in the witness unless the statement is executed
MOST_STATEMENTS = 48


def witnesses(program: Program) -> Iterator[tuple[str, Program]]:
    """Each assignment in order, with the program changed to store that value too. In a loop, its last one stays."""
    kernel, launch = program.entry, program.launch
    if not (kernel and launch and launch.args and kernel.args.args and program.unused_name(WITNESS) == WITNESS):
        return
    assignments = [each for each in statements(kernel) if isinstance(each, ast.Assign | ast.AugAssign)]
    for statement in sorted(assignments, key=lambda each: each.lineno)[:MOST_STATEMENTS]:
        target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
        kind = program.type_of(target, kernel)
        if not (isinstance(target, ast.Name) and isinstance(kind, Tensor)) or kind.pointer:
            continue
        count = math.prod(kind.shape)
        places = f"tl.reshape(tl.arange(0, {count}), {kind.shape})" if kind.shape else "0"
        parameter, argument = program.span(kernel.args.args[0])[0], program.span(launch.args[0])[0]
        preset = f"tl.store({WITNESS} + tl.arange(0, {count}), {UNREACHED})\ntl.debug_barrier()"
        patches = (
            Patch(parameter, parameter, f"{WITNESS}, "),  # the first, so that it is the first to be compared
            program.before(kernel.body[0], preset),
            program.after(statement, f"tl.store({WITNESS} + {places}, {target.id}.to(tl.float32))"),
            Patch(argument, argument, f"torch.zeros({count}, device='cuda'), "),
        )
        text = splice(program.text, [Edit(patches, target.id)])
        yield program.source(statement), Program.parse(text, captured=True)
