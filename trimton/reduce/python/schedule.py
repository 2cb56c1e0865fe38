"""Which passes run on Python, and in what order: those that remove most for a trial first."""

from collections.abc import Sequence
from dataclasses import replace

from trimton.reduce.python.passes import (
    arguments,
    compound,
    constants,
    control_flow,
    dtypes,
    effects,
    helpers,
    host,
    launch,
    layouts,
    names,
    operations,
    parameters,
    pointers,
    prints,
    shapes,
    sharing,
    slices,
    spelling,
    statements,
    stores,
    unreached,
    values,
    variables,
)
from trimton.reduce.python.program import Program
from trimton.reduce.search import Pass, Schedule

_OPENING: list[Pass[Program]] = [
    Pass(unreached.cut_after_failure, bulk=True),
    Pass(compound.drop_unneeded, bulk=True),
    Pass(unreached.take_constant_branches, bulk=True),
    Pass(unreached.drop_dead_code, bulk=True),
    Pass(parameters.drop_unused_parameters, bulk=True),
    Pass(launch.shrink_launch, bulk=True),
    Pass(slices.slice_by_data_flow),
    Pass(statements.delete_effects),
    Pass(arguments.drop_masks, bulk=True),
    Pass(helpers.inline_helpers, bulk=True, may_grow=True),
    Pass(variables.split_unpacking, bulk=True, may_grow=True),
    Pass(pointers.collapse_pointers, bulk=True),
    Pass(constants.fold_constants, bulk=True, may_grow=True),
    Pass(slices.slice_by_data_flow),  # again, for what was in helpers
    Pass(stores.halve_by_storing),
]
_CUTS: list[Pass[Program]] = [
    Pass(unreached.drop_dead_code, bulk=True),
    Pass(statements.delete_statements),
    Pass(control_flow.unwrap_blocks),
    Pass(values.cut_values),
    Pass(prints.print_values),
    Pass(operations.bypass_operations),
    Pass(pointers.collapse_pointers, bulk=True),
    Pass(control_flow.simplify_ranges),
    Pass(parameters.merge_parameters),
]
_TRIMS: list[Pass[Program]] = [
    Pass(unreached.take_constant_branches, bulk=True),
    Pass(unreached.drop_unread_targets),
    Pass(variables.merge_copies),
    Pass(control_flow.keep_one_branch),
    Pass(stores.store_earlier_values),
    Pass(stores.simplify_stores),
    Pass(prints.print_converted_values),
    Pass(prints.store_instead_of_loading),
    Pass(values.update_in_place),
    Pass(sharing.reuse_variables),
    Pass(arguments.drop_arguments),
    Pass(shapes.make_scalar),
    Pass(operations.hoist_operands),
    Pass(operations.add_operands),
    Pass(pointers.collapse_to_rows),
    Pass(values.replace_values),
    Pass(constants.fold_constants, bulk=True),
    Pass(constants.inline_constants),
    Pass(helpers.inline_helpers),
    Pass(parameters.drop_unused_parameters, bulk=True),
    Pass(parameters.unpack_tuples),
    Pass(parameters.drop_annotations),
    Pass(launch.drop_options, bulk=True),
    Pass(launch.shrink_launch, bulk=True),
    Pass(dtypes.simplify_dtypes),
    Pass(statements.delete_keeping_orphans),
]
# Small sizes and shared values narrow what else can change, so they wait.
_POLISH: list[Pass[Program]] = [
    Pass(shapes.drop_axes),
    Pass(layouts.flatten_slices),
    Pass(arguments.drop_keyword_names, bulk=True),
    Pass(constants.simplify_literals, bulk=True),
    Pass(launch.simplify_scalars),
    Pass(sharing.share_operands),
    Pass(shapes.shrink_all_dimensions),
    Pass(shapes.shrink_dimensions),
    Pass(spelling.cast_by_arithmetic),
    Pass(spelling.choose_by_expression),
    Pass(spelling.assign_in_place, bulk=True),
    Pass(variables.name_repeated_values),
    Pass(variables.inline_variables),
]

_CLOSING: list[Pass[Program]] = [
    Pass(parameters.order_parameters, may_grow=True),
    Pass(names.rename, bulk=True, may_grow=True),
]

# A restart takes about as many trials again, and on a shorter result it has hardly ever won.
RESTART_TOKENS = 140

FOR_LAUNCH = Schedule(_OPENING, [_CUTS, _TRIMS, _POLISH], _CLOSING, restarts_from=RESTART_TOKENS)
# It keeps statements as they are, so it needs no control.
FOR_LONG_KERNEL: Schedule[Program] = Schedule([Pass(slices.slice_by_data_flow), Pass(stores.halve_by_storing)], [])


def without_prints(schedule: Schedule[Program]) -> Schedule[Program]:
    printing = (prints.print_values, prints.print_converted_values)
    tiers = [[step for step in tier if step.edits not in printing] for tier in schedule.tiers]
    return replace(schedule, tiers=tiers) if tiers else schedule


def for_script(direct_calls: Sequence[str]) -> Schedule[Program]:
    """For a whole script, where host code is reduced along with any kernels."""
    opening: list[Pass[Program]] = [
        Pass(host.calling_directly(direct_calls)),
        Pass(unreached.drop_dead_code, bulk=True),
        Pass(statements.delete_statements, bulk=True),
    ]
    blind: list[Pass[Program]] = [
        Pass(step) for step in (host.replace_by_literals, host.drop_items, host.drop_entries, host.drop_generators)
    ]
    cuts = [*_CUTS, Pass(effects.drop_effects)]
    return Schedule(opening, [cuts, [*_TRIMS, *blind], _POLISH], [Pass(host.lift_imports, may_grow=True)])
