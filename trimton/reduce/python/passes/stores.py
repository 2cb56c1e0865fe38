"""A value must be stored, or the compiler drops it before it can fail. These make that store cheap."""

import ast
from collections.abc import Iterator

from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.passes.prints import is_print, is_printable, printing
from trimton.reduce.python.program import Program
from trimton.reduce.python.substitutes import Scope, Substitutes, substitutes_by_site
from trimton.reduce.python.syntax import (
    Assignment,
    assigned_name,
    called_name,
    expressions,
    head,
    own_expressions,
    statements,
    targets,
)
from trimton.reduce.python.types import Tensor


def halve_by_storing(program: Program) -> Iterator[Edit]:
    """Stores the value made halfway down instead of all later ones, then that at three quarters, and so on."""
    if kernel := program.entry:
        substitutes, found = substitutes_by_site(program)[kernel], _assigned_tensors(program, kernel)
        remaining = len(found) // 2
        while remaining > 1:
            yield from _store_instead(program, kernel, substitutes, *found[-remaining - 1])
            remaining //= 2


def store_earlier_values(program: Program) -> Iterator[Edit]:
    for kernel, substitutes in substitutes_by_site(program).items():
        for statement, found in _assigned_tensors(program, kernel):
            yield from _store_instead(program, kernel, substitutes, statement, found)


def simplify_stores(program: Program) -> Iterator[Edit]:
    """Stores a part of what was stored or tested, or its sum, which needs no tensor of pointers."""
    substitutes_of = substitutes_by_site(program)
    for statement, function in program.open_statements:
        if not function or not isinstance(statement, ast.Expr | ast.If | ast.While) or is_print(statement):
            continue
        substitutes = substitutes_of[function]
        scope = substitutes.scope(statement)
        for node, _ in expressions(own_expressions(statement)[0], statement):
            found = program.type_of(node, function)
            if isinstance(found, Tensor) and not found.pointer and _is_computed(node):
                source, key = program.source(node), (head(statement), head(node))
                total = f"{substitutes.language}.sum({source})"
                for text, kept in ((total, Tensor(found.dtype)), (source, found))[not found.shape :]:
                    if pointers := substitutes.pointers(_destination(kept, scope), scope):
                        store = program.patch(statement, f"{substitutes.language}.store({pointers.source}, {text})")
                        yield Edit((*pointers.patches, store), (key, text is total))


def _is_computed(node: ast.expr) -> bool:
    return called_name(node) not in ("zeros", "arange", "full")


def _assigned_tensors(program: Program, kernel: ast.FunctionDef) -> list[tuple[Assignment, Tensor]]:
    assignments = [s for s in statements(kernel) if isinstance(s, Assignment) and assigned_name(s)]
    typed = ((statement, program.type_of(targets(statement)[0], kernel)) for statement in assignments)
    return [(s, t) for s, t in typed if isinstance(t, Tensor) and not t.pointer and s.value and _is_computed(s.value)]


def _store_instead(
    program: Program, kernel: ast.FunctionDef, substitutes: Substitutes, assignment: Assignment, found: Tensor
) -> Iterator[Edit]:
    scope, name = substitutes.scope(assignment), assigned_name(assignment) or ""
    later = [s for s in statements(kernel) if isinstance(s, ast.Expr) and s.lineno > assignment.lineno]
    # A value carried round a loop is stored after it, where the loop's result is.
    outermost = next(s for s in kernel.body if s.lineno <= assignment.lineno <= (s.end_lineno or 0))
    place = outermost if name in substitutes.scope(outermost) else assignment
    if all(map(is_print, later)) and is_printable(found):
        kept: tuple[Patch, ...] = (program.after(place, printing(name)),)
    else:
        kept = storing(program, substitutes, scope, name, found, place)
    if later and kept:
        yield Edit((*kept, *(program.patch(statement, "pass") for statement in later)), name)


def storing(
    program: Program, substitutes: Substitutes, scope: Scope, name: str, found: Tensor, place: ast.stmt
) -> tuple[Patch, ...]:
    """A store of the variable after `place`. Nothing where there is no pointer to be had."""
    if not (pointers := substitutes.pointers(_destination(found, scope), scope)):
        return ()
    return *pointers.patches, program.after(place, f"{substitutes.language}.store({pointers.source}, {name})")


def _destination(stored: Tensor, scope: Scope) -> Tensor:
    """A store converts its value, so any pointer at hand will do, and one of the same dtype best."""
    dtypes = [
        found.dtype for found in scope.values() if isinstance(found, Tensor) and found.pointer and not found.shape
    ]
    dtype = stored.dtype if stored.dtype in dtypes or not dtypes else dtypes[0]
    return Tensor(dtype, stored.shape, True, stored.layout)
