"""The ways to make a launch more or less work for the compiler: by its sizes, and by repeating its kernel's body."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from trimton.reduce.edit import Edit, Patch, splice
from trimton.reduce.python.program import Program
from trimton.reduce.python.size import estimate_tokens
from trimton.reduce.python.syntax import bind

SMALLEST_SCALED = 4
SMALLEST_FOR_DOT = 16
MOST_VALUES = 6


@dataclass(frozen=True)
class Scale:
    """Numbers that are halved together, wherever they are written. Without any, a launch has only one size."""

    values: tuple[int, ...] = ()

    @property
    def most_halvings(self) -> int:
        return max(self.values, default=1).bit_length() - 1

    def value(self, own: int, halvings: int) -> int:
        """Negative halvings double it."""
        floor = min(own, SMALLEST_FOR_DOT) if len(self.values) > 1 else 1
        return max(own >> halvings, floor) if halvings >= 0 else own << -halvings

    def applied(self, program: Program, halvings: int) -> str:
        """A shorter number is padded, since types are keyed by position."""
        patches = (
            Patch(*program.span(node), str(self.value(value, halvings)).ljust(len(str(value))))
            for node, value in _integers(program.tree)
            if value in self.values
        )
        return splice(program.text, [Edit(tuple(patches), "scale")])

    def is_changed_by(self, edit: Edit, program: Program) -> bool:
        """Such a number would escape the scale, and its cost would be taken for that of a far larger one."""
        own = set(map(str, self.values))
        return any(program.text[p.start : p.end] in own and p.text.strip("()").isdigit() for p in edit.patches)


def scales_of(program: Program) -> list[Scale]:
    """Each number that the compiler sees, the largest first, and then all together."""
    values = sorted({value for node in _compiled(program) for _, value in _integers(node)}, reverse=True)
    values = [value for value in values if value >= SMALLEST_SCALED][:MOST_VALUES]
    return [*(Scale((value,)) for value in values), *([Scale(tuple(values))] if len(values) > 1 else [])]


def repeated(program: Program, times: int) -> Program | None:
    """With its kernel's body unrolled so many times."""
    if times == 1:
        return program
    if not (program.entry and (body := _repeatable(program.entry))):
        return None
    start, end = program.span(body[0])[0], program.span(body[-1])[1]
    indented = f"\n{' ' * body[0].col_offset}{program.text[start:end]}".replace("\n", "\n    ")
    loop = f"for {program.unused_name('_')} in tl.static_range({times}):{indented}"
    return program.edited([Edit((Patch(start, end, loop),), "repeat", drops_orphans=False)])


def body_tokens(program: Program) -> int:
    return max(1, sum(estimate_tokens(program.source(each)) for kernel in program.kernels for each in kernel.body))


def _repeatable(kernel: ast.FunctionDef) -> list[ast.stmt]:
    """A constexpr cannot be assigned twice."""
    constants = [at for at, statement in enumerate(kernel.body) if isinstance(statement, ast.AnnAssign)]
    return kernel.body[max(constants, default=-1) + 1 :]


def _compiled(program: Program) -> Iterator[ast.AST]:
    """All but the grid, the tensors and the arguments that are known only at run time."""
    yield from program.tree.body[:-1]
    if program.entry and program.launch:
        given = bind(program.entry, program.launch) or {}
        parameters = (each for each in program.entry.args.args if each.annotation and each.arg in given)
        yield from (given[each.arg] for each in parameters if "constexpr" in ast.unparse(each))
        yield from (each for each in program.launch.keywords if each.arg == "num_stages")


def _integers(tree: ast.AST) -> Iterator[tuple[ast.Constant, int]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) is int:
            yield node, node.value
