"""Short names that say what each value is. After reduction the reporter's own names mostly mislead."""

import ast
import itertools
from collections.abc import Iterator

from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.naming import NAMES, role_of
from trimton.reduce.python.program import Program
from trimton.reduce.python.syntax import called_name, reads, statements, writes


def rename(program: Program) -> Iterator[Edit]:
    """Each function on its own, because a failure's message may quote a name."""
    for kernel in program.kernels if program.captured else ():
        yield Edit(_renamed(program, kernel, _local_names(program, kernel)), kernel.name)
    if program.entry and program.launch:
        shared = [name for s in program.tree.body if isinstance(s, ast.Assign) for name in sorted(writes(s))]
        tensors = [name for name in shared if name in reads(program.launch)]
        taken = {*reads(program.entry), *writes(program.entry)}
        names = dict(zip(tensors, (name for name in _candidates("tensor") if name not in taken), strict=False))
        if "kernel" not in reads(program.tree):
            start = program.text.index(f"def {program.entry.name}(") + len("def ")
            definition = Patch(start, start + len(program.entry.name), "kernel")
            yield Edit((definition, *_renamed(program, program.launch, {program.entry.name: "kernel"})), "entry")
        yield Edit(_renamed(program, program.tree, names), "tensors")


def _renamed(program: Program, scope: ast.AST, names: dict[str, str]) -> tuple[Patch, ...]:
    patches = []
    for node in ast.walk(scope):
        if isinstance(node, ast.Name | ast.arg):
            old = node.id if isinstance(node, ast.Name) else node.arg
            if names.get(old, old) != old:
                start = program.span(node)[0]
                patches.append(Patch(start, start + len(old), names[old]))
    return tuple(patches)


def _local_names(program: Program, kernel: ast.FunctionDef) -> dict[str, str]:
    roles: dict[str, str | None] = {}
    for parameter in kernel.args.args:
        roles[parameter.arg] = role_of(program.type_of(parameter, kernel), is_parameter=True)
    for statement in statements(kernel):
        _add_roles(program, kernel, statement, roles)
    taken = (reads(kernel) - set(roles)) | {name for name, role in roles.items() if role is None}
    names = {}
    for name, role in roles.items():
        if role == "counter" and name not in reads(kernel):
            names[name] = "_"
        elif role:
            names[name] = next(candidate for candidate in _candidates(role) if candidate not in taken)
            taken.add(names[name])
    return names


def _add_roles(program: Program, kernel: ast.FunctionDef, statement: ast.stmt, roles: dict[str, str | None]) -> None:
    if isinstance(statement, ast.For):
        carried = writes(statement) & {name for name, role in roles.items() if role == "value"}
        roles.update(dict.fromkeys(carried, "accumulator") | dict.fromkeys(writes(statement.target), "counter"))
    elif isinstance(statement, ast.Assign):
        for node in ast.walk(statement.targets[0]):
            if isinstance(node, ast.Name):
                is_index = called_name(statement.value) == "arange"
                roles.setdefault(node.id, "offsets" if is_index else role_of(program.type_of(node, kernel)))


def _candidates(role: str) -> Iterator[str]:
    *first, stem = NAMES[role]
    return itertools.chain(first, (f"{stem}{number}" for number in itertools.count(2)))
