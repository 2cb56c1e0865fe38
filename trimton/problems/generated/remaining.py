"""Which nodes of the graph are behind what is left of a generated kernel.

A reduction moves and renames everything, so each operator and call is followed from one winner to the next.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from trimton.probe.generation import Generation, statement_key

_PLUMBING = {"load", "store", "full", "arange", "program_id"}  # any kernel needs some, whoever asked for them


@dataclass(frozen=True)
class _Use:
    operator: str
    expression: str
    statement: str


def remaining_nodes(history: Sequence[str], kernel: str, generation: Generation) -> list[str]:
    """`history` holds the launch, and then each script that was made of the one before."""
    tags = {}
    for function, use in _uses(history[0]):
        key = statement_key(use.statement) if function == kernel else ""
        tags[use] = generation.statements.get(key, generation.template)
    for script in history[1:]:
        tags = _carried(tags, [use for _, use in _uses(script)])
    essential = [node for use, node in tags.items() if node and use.operator not in _PLUMBING]
    return list(dict.fromkeys(essential or filter(None, tags.values())))


def _carried(before: dict[_Use, str | None], uses: list[_Use]) -> dict[_Use, str | None]:
    gone, present = defaultdict(list), set(uses)
    for use in before:
        if use not in present:
            gone[use.operator].append(use)
    after = {}
    for use in uses:
        earlier = use if use in before else max(gone[use.operator], key=lambda old: _likeness(old, use), default=None)
        after[use] = before[earlier] if earlier else None
    return after


def _likeness(old: _Use, new: _Use) -> tuple[bool, bool, float]:
    same_target = old.statement.partition(" = ")[0] == new.statement.partition(" = ")[0]
    return old.expression == new.expression, same_target, SequenceMatcher(None, old.expression, new.expression).ratio()


def _uses(script: str) -> Iterator[tuple[str, _Use]]:
    """With the name of the function that each is in."""
    for function in (node for node in ast.parse(script).body if isinstance(node, ast.FunctionDef)):
        for statement in (node for node in ast.walk(function) if isinstance(node, ast.Assign | ast.Expr | ast.Return)):
            text = ast.unparse(statement)
            for node in ast.walk(statement):
                if operator := _operator(node):
                    yield function.name, _Use(operator, ast.unparse(node), text)


def _operator(node: ast.AST) -> str | None:
    if isinstance(node, ast.Call):
        return getattr(node.func, "attr", None) or getattr(node.func, "id", None)
    if isinstance(node, ast.Compare):
        return type(node.ops[0]).__name__
    return type(node.op).__name__ if isinstance(node, ast.BinOp | ast.UnaryOp) else None
