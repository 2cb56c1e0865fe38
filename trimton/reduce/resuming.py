"""Offers an interrupted run's best result to the search as one edit, so that it meets every check that an edit does."""

import ast
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from trimton.masking.results import masked
from trimton.model.errors import BadInput
from trimton.model.observation import Code
from trimton.model.result import Result
from trimton.model.resumption import Fate, Resumed, Resuming
from trimton.model.trial import SCRIPT_NAME
from trimton.reduce.edit import Edit, Patch
from trimton.reduce.mlir.reproducer import FILE_NAME
from trimton.reduce.python.effects.guard import Guard
from trimton.reduce.python.program import Program
from trimton.reduce.python.schedule import FOR_LONG_KERNEL
from trimton.reduce.reduction import Reduction
from trimton.reduce.search import P, Pass, Schedule
from trimton.runner.job import Job

_UNREADABLE = (BadInput, KeyError, RecursionError, SyntaxError, ValueError)


def schedules_of(
    reduction: Reduction[P, Any], current: Callable[[], P], job: Job, grace: float
) -> Iterator[Schedule[P]]:
    """The reduction's own. Some only prepare its start, and the controls must be found on what those leave."""
    for schedule in reduction.schedules(current):
        is_preparation = schedule is FOR_LONG_KERNEL or not schedule.opening
        if not is_preparation and (resuming := job.evidence.last(Resuming)):
            with job.runner.budget_moved_by(grace + reduction.seconds_kept_back()):
                yield from _offer(resuming.earlier, reduction, current, job)
        yield schedule


def _offer(earlier: Result, reduction: Reduction[P, Any], current: Callable[[], P], job: Job) -> Iterator[Schedule[P]]:
    code, before, fates = reduction.code, current(), job.evidence.all(Resumed)
    name = SCRIPT_NAME if isinstance(before, Program) else FILE_NAME
    # A module is worth no more than the script that it came from.
    is_spent = any(each.code is code or each.fate is not Fate.TAKEN for each in fates)
    if is_spent or code not in (Code.MINIMIZED, Code.MODULE) or name not in earlier.artifacts:
        return
    if not _has_same_input(earlier, job.result()):
        fate = Fate.OTHER_INPUT
    elif not (found := _as_edit(earlier.artifacts[name], before, reduction)):
        fate = Fate.UNFIT
    elif found[1].size >= before.size:
        fate = Fate.NO_SMALLER
    else:

        def resume(program: P) -> list[Edit]:
            return [found[0]] if program is before else []

        yield Schedule([Pass(resume)], [])
        if job.runner.was_stopped:
            return
        fate = Fate.NOT_THE_SAME if current() is before else Fate.TAKEN
    job.evidence.add(Resumed(code, name, fate))


def _has_same_input(earlier: Result, now: Result) -> bool:
    def original(result: Result) -> str | None:
        return result.artifacts.get("original.py")

    is_same_setting = (earlier.target, earlier.trusted) == (now.target, now.trusted)
    return is_same_setting and original(earlier) in (original(now), original(masked(now)))


def _as_edit(delivered: str, current: P, reduction: Reduction[P, Any]) -> tuple[Edit, P] | None:
    with suppress(*_UNREADABLE):
        text = _script(delivered, current) if isinstance(current, Program) else reduction.read_back(delivered)
        edit = Edit((Patch(0, len(current.text), text or ""),), "resume", drops_orphans=False)
        if text and (candidate := current.edited([edit])):
            return edit, candidate
    return None


def _script(delivered: str, current: Program) -> str | None:
    """A captured launch ends with that launch. What follows only makes a failure at run time show."""
    tree = ast.parse(delivered)
    while current.captured and tree.body and not Program(ast.unparse(tree.body[-1]), captured=True).launch:
        tree.body.pop()
    # A launch may have no guard of its own, since no pass could give it an effect.
    return ast.unparse(tree) if current.guard or Guard(current.tree).allows(tree) else None
