"""Passes that shrink a whole script's inputs, and change neither its kernels nor its reference."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterator

from trimton.reduce.edit import Edit
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import called_name, head, is_kernel, reads, statements

_MAKERS = ("empty", "ones", "rand", "randn", "zeros")


class Sizes:
    def __init__(self, stack: Collection[str], keeps_repeats: bool) -> None:
        """Only the functions on the failed check's `stack` are edited: they choose the inputs that others work on."""
        self._stack = stack
        self._keeps_repeats = keeps_repeats

    def keep_one_case(self, program: Program) -> Iterator[Edit]:
        for cases in self._case_lists(program):
            for position, case in enumerate(cases.elts if len(cases.elts) > 1 else ()):
                yield program.replacing(cases, f"[{program.source(case)}]", (program.source(cases), position))

    def shrink_sizes(self, program: Program) -> Iterator[Edit]:
        for value, nodes in self._groups(program):
            for smaller in sorted({size for size in (1, 2, 3, value // 16, value // 2, value - 1) if 0 < size < value}):
                if smaller < value - 1 or value <= 16:
                    yield Edit(tuple(program.patch(node, str(smaller)) for node in nodes), (value, len(nodes), smaller))

    def nudges(self, program: Program) -> Iterator[tuple[str, Edit]]:
        """One size changed by one, each with how to say so."""
        for value, nodes in self._groups(program):
            for other in (value + 1, value - 1):
                edit = Edit(
                    tuple(program.patch(node, str(other)) for node in nodes), (value, other), drops_orphans=False
                )
                yield f"the {value} in `{_line_of(program, nodes[0])}` is {other}", edit

    def _groups(self, program: Program) -> Iterator[tuple[int, list[ast.Constant]]]:
        """Largest first. Equal sizes that are written in several places may have to agree, so they stay equal."""
        alike = defaultdict(list)
        for root in self._size_expressions(program):
            for node in _numbers(root):
                alike[ast.literal_eval(node)].append((root, node))
        for value, found in sorted(alike.items(), reverse=True):
            nodes = [node for _, node in found]
            yield value, nodes
            if len(nodes) > 1 and len({root for root, _ in found}) == 1:
                yield from ((value, [node]) for node in nodes)

    def _size_expressions(self, program: Program) -> Iterator[ast.expr | ast.Call]:
        yield from self._case_lists(program)
        body = self._statements(program)
        loops = [s.iter for s in body if isinstance(s, ast.For) and called_name(s.iter) == "range"]
        repeats = {name for loop in loops for name in reads(loop)} if self._keeps_repeats else set()
        for statement in body:
            if isinstance(statement, ast.Assign):
                yield ast.Tuple(_sizes_assigned(statement, repeats))
            if isinstance(statement, ast.Assign | ast.Expr):
                calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call))
                yield from (ast.Tuple(call.args) for call in calls if called_name(call) in (*_MAKERS, *self._stack))

    def _case_lists(self, program: Program) -> Iterator[ast.List | ast.Tuple]:
        loops = [statement.iter for statement in self._statements(program) if isinstance(statement, ast.For)]
        marks = [mark for function in self._functions(program) for mark in function.decorator_list]
        listed = [
            mark.args[-1] for mark in marks if isinstance(mark, ast.Call) and head(mark) == "parametrize" and mark.args
        ]
        return (node for node in (*loops, *listed) if isinstance(node, ast.List | ast.Tuple))

    def _functions(self, program: Program) -> list[ast.FunctionDef]:
        defined = (statement for statement in statements(program.tree) if isinstance(statement, ast.FunctionDef))
        return [function for function in defined if function.name in self._stack and not is_kernel(function)]

    def _statements(self, program: Program) -> list[ast.stmt]:
        loose = [s for s in program.tree.body if not isinstance(s, ast.FunctionDef | ast.ClassDef)]
        return [*loose, *(inner for outer in (*loose, *self._functions(program)) for inner in statements(outer))]


def _sizes_assigned(statement: ast.Assign, repeats: set[str]) -> list[ast.expr]:
    target, value = statement.targets[0], statement.value
    pairs = [(target, value)]
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        pairs = list(zip(target.elts, value.elts, strict=False))
    # A block's size is the kernel's own business.
    return [v for t, v in pairs if isinstance(t, ast.Name) and t.id not in repeats and "BLOCK" not in t.id.upper()]


def _numbers(node: ast.expr) -> Iterator[ast.Constant]:
    if isinstance(node, ast.Constant) and type(node.value) is int and node.value > 1:
        yield node
    for item in node.elts if isinstance(node, ast.Tuple | ast.List) else ():
        yield from _numbers(item)


def _line_of(program: Program, node: ast.expr) -> str:
    return program.text.splitlines()[node.lineno - 1].strip()
