"""Several changes as one edit, for where each alone would lose the failure or gain nothing."""

from collections.abc import Callable, Iterable, Iterator

from trimton.reduce.edit import Edit, Patch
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


def _rewordings(program: Program) -> Iterator[Program]:
    for step in (name_repeated_values, inline_variables):
        yield from _results(program, step)


def _results(program: Program, step: Step) -> Iterator[Program]:
    return filter(None, (program.edited([edit]) for edit in step(program)))
