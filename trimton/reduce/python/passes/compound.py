"""Several changes as one edit, for where each alone would lose the failure or gain nothing."""

from collections.abc import Callable, Iterable, Iterator

from trimton.reduce.edit import Edit, Patch, first_compatible
from trimton.reduce.python.passes.launch import shrink_launch
from trimton.reduce.python.passes.parameters import drop_unused_parameters
from trimton.reduce.python.passes.unreached import drop_dead_code, take_constant_branches
from trimton.reduce.python.passes.variables import inline_variables, name_repeated_values
from trimton.reduce.python.program import Program

# Each step parses the script again. One that is still this long has larger cuts to lose first.
MOST_TOKENS = 400

Step = Callable[[Program], Iterable[Edit]]


def compound(program: Program, first: Edit, *steps: Step) -> Iterator[Edit]:
    """`first`, then the first edit of each step, and then whatever naming and inlining save. Steps get no types."""
    if program.length > MOST_TOKENS or not (changed := program.edited([first])):
        return
    for step in steps:
        changed = next(_results(changed, step), changed)
    while smaller := next((each for each in _rewordings(changed) if each.length < changed.length), None):
        changed = smaller
    yield Edit((Patch(0, len(program.text), changed.text),), first.key)


def drop_unneeded(program: Program) -> Iterator[Edit]:
    """All that the compiler never sees, in one trial. If that misses, its passes follow one by one."""
    changed = program
    for step in (take_constant_branches, drop_dead_code, drop_unused_parameters, shrink_launch):
        if edits := list(step(changed)):
            changed = changed.edited(first_compatible(edits, len(edits))) or changed
    yield Edit((Patch(0, len(program.text), changed.text),), None, drops_orphans=False)


def _rewordings(program: Program) -> Iterator[Program]:
    for step in (name_repeated_values, inline_variables):
        yield from _results(program, step)


def _results(program: Program, step: Step) -> Iterator[Program]:
    return filter(None, (program.edited([edit]) for edit in step(program)))
