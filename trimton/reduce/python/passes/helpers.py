"""Inlining a function into its callers."""

import ast
import copy
import itertools
from collections.abc import Iterator

from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.program import Program, Site
from trimton.reduce.python.syntax import bind, callee, defaults, is_kernel, reads, statements, writes


def inline_helpers(program: Program) -> Iterator[Edit]:
    functions = [node for node in program.tree.body if isinstance(node, ast.FunctionDef) and _is_inlinable(node)]
    for function in functions:
        calls = [site for site in program.sites if _calls(site, function)]
        # A call among another's arguments is copied along with them, and inlined next time.
        outermost = [site for site in calls if not any(site.node in ast.walk(o.node) for o in calls if o is not site)]
        inlined = [_inline(program, site, function) for site in outermost]
        if inlined and all(inlined):
            yield Edit(tuple(itertools.chain(*inlined)), function.name)


def _is_inlinable(function: ast.FunctionDef) -> bool:
    early_returns = [s for s in statements(function) if isinstance(s, ast.Return) and s is not function.body[-1]]
    generates = any(isinstance(node, ast.Yield | ast.YieldFrom) for node in ast.walk(function))
    return not early_returns and not generates and function.name not in reads(function)


def _calls(site: Site, function: ast.FunctionDef) -> bool:
    is_call = isinstance(site.node, ast.Call) and isinstance(site.node.func, ast.Name)
    return is_call and callee(site.node) == function.name and bool(site.function) == is_kernel(function)  # type: ignore[arg-type]


def _inline(program: Program, site: Site, function: ast.FunctionDef) -> list[Patch]:
    assert isinstance(site.node, ast.Call)
    given = bind(function, site.node)
    if given is None or program.source(site.statement).startswith("elif"):
        return []
    arguments = defaults(function) | {n: a.value if isinstance(a, ast.keyword) else a for n, a in given.items()}
    assigned = writes(function)
    names: dict[str, ast.expr] = {n: ast.Name(program.unused_name(n, idea=site.node)) for n in sorted(assigned)}
    lines = []
    for name, argument in arguments.items():
        if name in assigned:
            lines.append(f"{ast.unparse(names[name])} = {ast.unparse(argument)}")
        else:
            names[name] = argument
    body = [_Substitute(names).visit(copy.deepcopy(statement)) for statement in function.body]
    result = body.pop().value if isinstance(body[-1], ast.Return) else None
    lines += map(ast.unparse, body)
    if result is None and isinstance(site.parent, ast.Expr):
        return [program.patch(site.statement, "\n".join(lines) or "pass")]
    prelude = [program.before(site.statement, "\n".join(lines))] if lines else []
    return [*prelude, program.patch(site.node, ast.unparse(result) if result else "None")]


class _Substitute(ast.NodeTransformer):
    def __init__(self, names: dict[str, ast.expr]) -> None:
        self._names = names

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return self._names.get(node.id, node)
