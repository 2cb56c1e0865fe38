"""Which passes run on a program that is executed. The reporter's names stay, since they tell the cause."""

import ast
import copy
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from trimton.problems.device import buffers
from trimton.problems.device.isolated import last_run
from trimton.reduce.edit import Edit
from trimton.reduce.python.passes import (
    arguments,
    constants,
    control_flow,
    dtypes,
    helpers,
    launch,
    operations,
    parameters,
    pointers,
    shapes,
    statements,
    stores,
    unreached,
    values,
    variables,
)
from trimton.reduce.python.program import Program
from trimton.reduce.search import Pass, Schedule

Edits = Callable[[Program], Iterable[Edit]]


def for_fault(data: Mapping[str, Any]) -> Schedule[Program]:
    """These only take away: none changes what a value is computed from, or a size that an address depends on."""
    return _schedule(data, cuts=[Pass(unwrap_faulting_iteration)], trims=[], polish=[])


def for_difference(data: Mapping[str, Any]) -> Schedule[Program]:
    """Any program will do on which the GPU and the interpreter disagree."""
    cuts = [values.cut_values, pointers.collapse_pointers, control_flow.simplify_ranges, parameters.merge_parameters]
    trims = [pointers.collapse_to_rows, values.replace_values, dtypes.simplify_dtypes]
    polish = [constants.simplify_literals, launch.simplify_scalars, variables.name_repeated_values]
    return _schedule(data, *([_safe(edits) for edits in tier] for tier in (cuts, trims, polish)))


def for_mismatch(keeps_loops: bool, goes_on: Callable[[], bool]) -> Schedule[Program]:
    """For a whole script, in one sweep. A race may need its repeats."""
    cuts = [
        statements.delete_effects,
        *([] if keeps_loops else [control_flow.unwrap_blocks]),
        statements.delete_statements,
    ]
    tidying = [
        _seeded(each, lambda: True, bulk=True) for each in (unreached.drop_dead_code, parameters.drop_unused_parameters)
    ]
    return Schedule([*(_seeded(each, goes_on) for each in cuts), *tidying], [])


def until(schedule: Schedule[Program], is_over: Callable[[], bool]) -> Schedule[Program]:
    """Its tiers then offer no more edits, so the search ends as one that has nothing left to try."""

    def limited(step: Pass[Program]) -> Pass[Program]:
        @functools.wraps(step.edits)
        def edits(program: Program) -> Iterable[Edit]:
            return () if is_over() else step.edits(program)

        return replace(step, edits=edits)

    return replace(schedule, tiers=[list(map(limited, tier)) for tier in schedule.tiers])


def _seeded(edits: Edits, goes_on: Callable[[], bool], **settings: bool) -> Pass[Program]:
    """Without the edits that leave a value to chance: a trial is seeded, and a plain run is not."""

    @functools.wraps(edits)
    def filtered(program: Program) -> Iterator[Edit]:
        for edit in edits(program) if goes_on() else ():
            lost = sum(program.text[p.start : p.end].count("seed(") - p.text.count("seed(") for p in edit.patches)
            if not lost and not any("torch.empty" in patch.text for patch in edit.patches):
                yield edit

    return Pass(filtered, **settings)


def _schedule(
    data: Mapping[str, Any], cuts: list[Pass[Program]], trims: list[Pass[Program]], polish: list[Pass[Program]]
) -> Schedule[Program]:
    recordings = Pass(buffers.replacing_recordings(data), may_grow=True)
    opening: list[Pass[Program]] = [
        Pass(unreached.take_constant_branches, bulk=True),
        _safe(unreached.drop_dead_code, bulk=True),
        Pass(parameters.drop_unused_parameters, bulk=True),
        _safe(statements.delete_effects),
        recordings,
        Pass(helpers.inline_helpers, bulk=True, may_grow=True),
        _safe(variables.split_unpacking, bulk=True, may_grow=True),
        Pass(constants.fold_constants, bulk=True, may_grow=True),
        Pass(buffers.shrink_huge_buffers, bulk=True),
    ]
    first: list[Pass[Program]] = [
        _safe(unreached.drop_dead_code, bulk=True),
        _safe(statements.delete_statements),
        _safe(control_flow.unwrap_blocks),
        _safe(stores.store_earlier_values),
        Pass(arguments.drop_masks),
        *cuts,
        Pass(operations.bypass_operations),
        Pass(buffers.shrink_huge_buffers, bulk=True),
    ]
    second: list[Pass[Program]] = [
        _safe(stores.simplify_stores),
        Pass(operations.hoist_operands),
        Pass(arguments.drop_arguments),
        *trims,
        recordings,
        Pass(constants.fold_constants, bulk=True),
        Pass(constants.inline_constants),
        Pass(parameters.drop_unused_parameters, bulk=True),
        Pass(parameters.drop_annotations),
        Pass(launch.drop_options, bulk=True),
    ]
    third: list[Pass[Program]] = [
        Pass(shapes.drop_axes),
        Pass(arguments.drop_keyword_names, bulk=True),
        Pass(buffers.simplify_contents),
        Pass(buffers.drop_offsets),
        Pass(buffers.shrink_buffers, bulk=True),
        _in_kernels(shapes.shrink_dimensions),
        *polish,
        _in_kernels(inline_unnamed_steps),
    ]
    return Schedule(opening, [first, second, third])


def unwrap_faulting_iteration(program: Program) -> Iterator[Edit]:
    """The first iteration, which `unwrap_blocks` keeps, is seldom the one that goes too far."""
    counters = last_run(program).faults[0].place.counters
    for loop, kernel in program.open_statements:
        if kernel and isinstance(loop, ast.For) and isinstance(loop.target, ast.Name) and counters.get(loop.target.id):
            body = [_Fix(loop.target.id, counters[loop.target.id]).visit(copy.deepcopy(inner)) for inner in loop.body]
            yield program.replacing(loop, "\n".join(map(ast.unparse, body)), loop.target.id)


class _Fix(ast.NodeTransformer):
    def __init__(self, name: str, value: int) -> None:
        self._name, self._value = name, value

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(self._value) if node.id == self._name else node


def inline_unnamed_steps(program: Program) -> Iterator[Edit]:
    """`n = 2` and `c = 127` say what a bare 2 and 127 in an address would not."""
    return (edit for edit in variables.inline_variables(program) if not edit.patches[-1].text.strip("()").isdigit())


def _safe(edits: Edits, **settings: bool) -> Pass[Program]:
    """Without the edits that touch the loader of the data, or add a buffer that nothing has filled."""

    @functools.wraps(edits)
    def filtered(program: Program) -> Iterator[Edit]:
        loaders = [s for s in program.tree.body if isinstance(s, ast.FunctionDef) and s not in program.kernels]
        spans = [program.span(loader) for loader in loaders]
        for edit in edits(program):
            if not any("torch.empty" in p.text or any(a < p.start < b for a, b in spans) for p in edit.patches):
                yield edit

    return Pass(filtered, **settings)


def _in_kernels(edits: Edits) -> Pass[Program]:
    """Only the parts of each edit that lie in a kernel: a stride or a buffer's size may equal a block's by chance."""

    @functools.wraps(edits)
    def narrowed(program: Program) -> Iterator[Edit]:
        spans = [program.span(kernel) for kernel in program.kernels]
        for edit in edits(program):
            if patches := tuple(p for p in edit.patches if any(start <= p.start <= end for start, end in spans)):
                yield Edit(patches, edit.key, edit.drops_orphans)

    return Pass(narrowed)
