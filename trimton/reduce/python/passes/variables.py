"""Inlining variables, and naming what is written twice."""

import ast
import itertools
from collections import defaultdict
from collections.abc import Iterator

from trimton.reduce.edit import Edit, Patch
from trimton.reduce.python.liveness import has_effect
from trimton.reduce.python.naming import NAMES, names_for
from trimton.reduce.python.program import Program, Site
from trimton.reduce.python.syntax import Block, assigned_name, blocks, head, loads, reads, writes
from trimton.reduce.python.types import Tensor

# Past this a line saves three tokens and costs the reader more.
READABLE_COLUMNS = 100


def inline_variables(program: Program) -> Iterator[Edit]:
    for block in blocks(program.tree):
        for position, statement in reversed(list(enumerate(block))):
            if (name := assigned_name(statement)) and isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
                patches = _inline(program, name, _value_of(statement), block[position + 1 :])
                if patches and all(_stays_readable(program, patch) for patch in patches):
                    yield Edit((program.patch(statement, "pass"), *patches), name)


def _value_of(statement: ast.Assign | ast.AnnAssign | ast.AugAssign) -> str:
    assert statement.value
    if isinstance(statement, ast.AugAssign):
        return ast.unparse(ast.BinOp(statement.target, statement.op, statement.value))
    return ast.unparse(statement.value)


def _inline(program: Program, name: str, value: str, following: Block) -> list[Patch]:
    """Replaces the reads up to the variable's next assignment. One inside a loop or branch rules that out."""
    patches: list[Patch] = []
    for statement in following:
        if name not in program.source(statement):
            continue
        if isinstance(statement, ast.AugAssign) and assigned_name(statement) == name:
            merged = ast.BinOp(ast.parse(value, mode="eval").body, statement.op, statement.value)
            return (
                []
                if loads(statement, name)
                else [*patches, program.patch(statement, f"{name} = {ast.unparse(merged)}")]
            )
        patches += [program.patch(use, value) for use in loads(statement, name)]
        if name in writes(statement):
            return patches if isinstance(statement, ast.Assign) else []
    return patches


def _stays_readable(program: Program, patch: Patch) -> bool:
    line_start, line_end = program.text.rfind("\n", 0, patch.start) + 1, program.text.find("\n", patch.end)
    growth = len(patch.text) - (patch.end - patch.start)
    return growth <= 8 or line_end - line_start + growth <= READABLE_COLUMNS


def merge_copies(program: Program) -> Iterator[Edit]:
    """After `b = a`, all of `b` becomes `a`. Unlike inlining, this works where `b` changes in a loop or a branch."""
    for statement, function in program.open_statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=copy)], value=ast.Name(id=name)) if function and copy != name:
                inside = set(ast.walk(statement))
                uses = (n for n in ast.walk(function) if isinstance(n, ast.Name) and n.id == copy and n not in inside)
                yield Edit((program.patch(statement, "pass"), *(program.patch(use, name) for use in uses)), copy)


def split_unpacking(program: Program) -> Iterator[Edit]:
    """`a, b = x, y` becomes two assignments, which can go separately."""
    for statement, _ in program.open_statements:
        match statement:
            case ast.Assign(targets=[ast.Tuple(elts=names)], value=ast.Tuple(elts=values)) if len(names) == len(values):
                pairs = list(zip(names, values, strict=True))
                # `a, b = f(a), a` needs the old `a` for `b`, and a swap has no order at all.
                if order := _safe_order(pairs):
                    lines = (f"{ast.unparse(name)} = {ast.unparse(value)}" for name, value in order)
                    yield program.replacing(statement, "\n".join(lines), head(statement))


def _safe_order(pairs: list[tuple[ast.expr, ast.expr]]) -> list[tuple[ast.expr, ast.expr]] | None:
    """One in which no value reads what an earlier line has set."""
    targets = [target for target, _ in pairs]
    # An item or an attribute may be read under any other name, and a star shifts the pairs.
    is_plain = all(isinstance(node, ast.Name | ast.Tuple | ast.Store) for each in targets for node in ast.walk(each))
    if not is_plain or any(isinstance(value, ast.Starred) or writes(value) for _, value in pairs):
        return None
    written = [name for target in targets for name in writes(target)]
    may_turn = len(set(written)) == len(written) and not any(has_effect(value) for _, value in pairs)
    for order in (pairs, pairs[::-1]) if may_turn else (pairs,):
        if not any(writes(target) & reads(value) for (target, _), (_, value) in itertools.combinations(order, 2)):
            return order
    return None


def name_repeated_values(program: Program) -> Iterator[Edit]:
    repeated = defaultdict(list)
    for site in program.sites:
        if site.function and _is_worth_a_name(program, site):
            repeated[site.function, program.source(site.node)].append(site.node)
    for (function, _), nodes in sorted(repeated.items(), key=lambda item: -len(item[0][1]) * len(item[1])):
        if len(nodes) > 1:
            yield _name(program, nodes, names_for(program.type_of(nodes[0], function)), function.body)
    tensors = defaultdict(list)
    for node in ast.walk(program.launch or ast.Pass()):
        if isinstance(node, ast.Call) and program.source(node).startswith("torch."):
            tensors[program.source(node)].append(node)
    for calls in tensors.values():
        if len(calls) > 1:
            yield _name(program, list(calls), NAMES["tensor"], program.tree.body)


def _is_worth_a_name(program: Program, site: Site) -> bool:
    """In the middle of a compound edit there are no types, and a call or an operation is taken for a tensor."""
    if program.types:
        return isinstance(program.type_of(site.node, site.function), Tensor) and not isinstance(site.node, ast.Name)
    return isinstance(site.node, ast.Call | ast.BinOp | ast.Compare) and not isinstance(site.parent, ast.Expr | ast.For)


def _name(program: Program, nodes: list[ast.expr], choices: tuple[str, ...], block: Block) -> Edit:
    source = program.source(nodes[0])
    first, last = min(node.lineno for node in nodes), max(node.lineno for node in nodes)
    holder = next(statement for statement in block if (statement.end_lineno or 0) >= first)
    for inner in blocks(holder):
        if inner[0].lineno <= first and last <= (inner[-1].end_lineno or 0):
            holder = next(statement for statement in inner if (statement.end_lineno or 0) >= first)
    name = program.unused_name(*choices, idea=source)
    return Edit((program.before(holder, f"{name} = {source}"), *(program.patch(node, name) for node in nodes)), source)
