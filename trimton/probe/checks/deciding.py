"""Whether the outcome of a comparison decided that an error is raised, by where it goes in the source."""

from __future__ import annotations

import ast
import functools
import linecache

from . import places
from .flow import Flow

Stack = tuple[tuple[str, int, int], ...]  # file, line and instruction of the user's frames, innermost first


def stack_now() -> Stack:
    return tuple((place.file, place.line, place.instruction) for place in places.on_stack())


def decides(stack: Stack, raises: bool, error: BaseException) -> bool:
    """`raises` says that the comparison fails by raising, as `assert_close` does."""
    flows, reached = _flows(stack, raises), places.of_error(error)
    if raises and stack == tuple((place.file, place.line, place.instruction) for place in reached):
        return True
    return any(flow.depends(each.line, each.instruction) for each in reached if (flow := flows.get(each.file)))


@functools.lru_cache(maxsize=256)
def _flows(stack: Stack, raises: bool) -> dict[str, Flow]:
    flows: dict[str, Flow] = {}
    has_value = not raises
    for depth, (file, line, instruction) in enumerate(stack):
        flow = flows.get(file) or flows.setdefault(file, _flow_of(file))
        reads = [(each, 0) for each in _handling(flow, line)] if raises else []
        reads += [(line, instruction + (depth > 0))] if has_value else []  # a caller has it only after the call
        has_value = any([flow.note_read(*each) for each in reads])  # noqa: C419 (each must be noted)
    return flows


def steers_loop(stack: Stack, raises: bool) -> bool:
    """Such a comparison is a test of convergence, and is meant to fail at first."""
    reached = (each.node for flow in _flows(stack, raises).values() for each in (*flow.reads, *flow.fed))
    return any(isinstance(node, ast.While) for node in reached)


def _flow_of(file: str) -> Flow:
    return Flow("".join(linecache.getlines(file)))


def _handling(flow: Flow, line: int) -> list[int]:
    """The lines that run if this one raises."""
    tries = [each.node for each in flow.statements if isinstance(each.node, ast.Try)]
    around = [each for each in tries if each.lineno <= line <= (each.body[-1].end_lineno or 0)]
    parts = (part for each in around for handler in each.handlers for part in ast.walk(handler))
    return [part.lineno for part in parts if isinstance(part, ast.stmt)]


@functools.lru_cache(maxsize=256)
def asserted_outcome(file: str, line: int) -> bool | None:
    """What an `assert` on this line wants of the comparison that it calls. None where that is not plain."""
    nodes = [each.node for each in _flow_of(file).at(line)]
    tests = [node.test for node in nodes if isinstance(node, ast.Assert)]
    if len(nodes) == len(tests) == 1 and isinstance(tests[0], ast.Call | ast.UnaryOp):
        return isinstance(tests[0], ast.Call)
    return None
