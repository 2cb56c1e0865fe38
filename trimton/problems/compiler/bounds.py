"""Gives a reduced launch tensors that hold all its accesses, as the interpreter measures them."""

import ast
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

from trimton.model.toolchain import build_order
from trimton.model.trial import Trial
from trimton.probe.reports import Interpreted
from trimton.reduce.edit import Edit, Patch, splice
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import assigned_name, called_name, loads
from trimton.runner import card_trials
from trimton.runner.runner import Runner

REACH = 1 << 24  # elements on either side of a pointer, while it is measured. They are never touched, so cost nothing
ALIGNMENT = 16  # elements, so at least as many bytes: what the compiler knows of a pointer stays
SECONDS = 3
ERROR_CHARACTERS = 100
OLDEST_INTERPRETER = "3.2.0"
MOST_INTERPRETERS = 3


@dataclass(frozen=True)
class _Tensor:
    node: ast.expr
    call: ast.Call
    offset: int
    is_described: bool  # a descriptor keeps its accesses in bounds

    @property
    def size(self) -> int:
        return math.prod(map(ast.literal_eval, self.call.args))

    def remade(self, program: Program, factory: str, size: int, offset: int) -> Patch:
        shape = ", ".join(map(program.source, self.call.args)) if size == self.size else size
        made = f"torch.{factory}({shape}, {', '.join(map(program.source, self.call.keywords))})"
        return program.patch(self.node, f"{made}[{offset}:]" if offset else made)


def fit_tensors(
    program: Program, trial_of: Callable[[str], Trial], releases: Iterable[str], runner: Runner
) -> tuple[Program | None, str]:
    """Without one, says why. Each release's interpreter knows its own language, so each gets a try."""
    apart = with_own_tensors(program)
    fitted, obstacle = _fit(apart, trial_of, releases, runner)
    return (program if fitted and fitted.text == apart.text else fitted), obstacle


def with_own_tensors(program: Program) -> Program:
    """Each argument is made where it is passed, so that it can have a size and contents of its own."""
    made = {
        name: statement
        for statement in program.tree.body
        if isinstance(statement, ast.Assign) and (name := assigned_name(statement)) and list(_tensors(statement.value))
    }
    uses = [use for use in loads(program.launch or ast.Pass()) if use.id in made]
    edit = Edit(tuple(program.patch(use, program.source(made[use.id].value)) for use in uses), "own")
    return (program.edited([edit]) if uses else None) or program


def _fit(
    program: Program, trial_of: Callable[[str], Trial], releases: Iterable[str], runner: Runner
) -> tuple[Program | None, str]:
    tensors = list(_tensors(program.launch)) if program.launch else []
    if all(tensor.is_described for tensor in tensors):
        return program, ""
    if any("gluon" in ast.unparse(each) for kernel in program.kernels for each in kernel.decorator_list):
        return None, "the interpreter does not run Gluon"
    plain = (tensor for tensor in tensors if not tensor.is_described)
    roomy = _edited(program, [tensor.remade(program, "empty", 2 * REACH, REACH + tensor.offset) for tensor in plain])
    trial = card_trials.rehearsed(trial_of(roomy.text), real=False, explain_seconds=SECONDS)
    able = [release for release in dict.fromkeys(releases) if build_order(release) >= build_order(OLDEST_INTERPRETER)]
    obstacle = "that takes the interpreter of a later Triton"
    for release in able[:MOST_INTERPRETERS]:
        report = runner.run(replace(trial, release=release)).facts.interpreted
        if report and not report.error and not report.faults and len(report.extents) == len(tensors):
            return _edited(program, list(_patches(program, tensors, report))), ""
        words = f" ({report.error.splitlines()[0][:ERROR_CHARACTERS]})" if report and report.error else ""
        obstacle = "they reach too far" if report and report.faults else f"the interpreter cannot run it{words}"
    return None, obstacle


def _patches(program: Program, tensors: list[_Tensor], report: Interpreted) -> Iterator[Patch]:
    """It was measured on zeros, and what a kernel reads may be an index or a loop's bound."""
    for tensor, (name, extent) in zip(tensors, report.extents.items(), strict=True):
        if extent and not tensor.is_described:
            before = ALIGNMENT * math.ceil(max(0, REACH - report.lowest[name]) / ALIGNMENT)
            size = before + max(tensor.size, extent - REACH)
            yield tensor.remade(program, "zeros" if name in report.read else "empty", size, before + tensor.offset)


def _edited(program: Program, patches: list[Patch]) -> Program:
    return Program.parse(splice(program.text, [Edit(tuple(patches), "fit")]), captured=True)


def _tensors(node: ast.AST, is_described: bool = False) -> Iterator[_Tensor]:
    """In the order of the kernel's parameters, which is the interpreter's."""
    match node:
        case ast.Subscript(ast.Call() as call, ast.Slice(ast.Constant(int(offset)))) if called_name(call) == "empty":
            yield _Tensor(node, call, offset, is_described)
        case ast.Call() if called_name(node) == "empty":
            yield _Tensor(node, node, 0, is_described)
        case _:
            describes = isinstance(node, ast.Call) and "Descriptor" in ast.unparse(node.func)
            for child in ast.iter_child_nodes(node):
                yield from _tensors(child, is_described or describes)
