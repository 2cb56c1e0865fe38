"""Asks the interpreter why a launch went wrong on the GPU."""

from __future__ import annotations

import itertools
import time
from collections.abc import Sequence
from dataclasses import replace

from ..reports import BadOperation, Examination, Explanation, IsolatedProgram, Race
from ..request import FaultQuery
from .arguments import Arguments, Program, Storage
from .buffers import distinct
from .comparison import difference, first_difference
from .interpretation import all_programs, interpret
from .isolation import isolate
from .memory import Memory

FURTHER_SECONDS = 5  # to look for a wild access, once a slight overrun is found


def explain_fault(arguments: Arguments, query: FaultQuery, seconds: float) -> Explanation:
    """Looks for a program that faults as the GPU did: where it said, else at the grid's corners, else one by one."""
    hinted = [tuple(ids) for ids in query.programs if all(map(int.__lt__, ids, arguments.grid))]
    corners = dict.fromkeys(itertools.product(*((0, size - 1) for size in arguments.grid)))
    programs = hinted if query.programs else itertools.chain(corners, all_programs(arguments.grid))
    search = _FaultSearch(query)
    findings = interpret(arguments, programs, seconds, query.also_check, search.is_enough).findings
    if not (fault := search.best):
        suspects = _clean_programs(arguments, hinted or list(corners), seconds) if query.number else []
        return Explanation(programs=suspects, error=findings.error)
    alone = interpret(arguments, [fault.place.program], seconds, query.also_check)
    return Explanation(fault, sorted(alone.findings.hazards), [isolate(arguments, fault.place.program, alone.buffers)])


class _FaultSearch:
    """A kernel may have several faults, and the first need not be the one that stopped the GPU."""

    def __init__(self, query: FaultQuery) -> None:
        self.best: BadOperation | None = None
        self._query = query
        self._deadline = float("inf")

    def is_enough(self, memory: Memory) -> bool:
        faults, memory.findings.faults = memory.findings.faults, []
        fitting = [*filter(None, [self.best]), *filter(self._query.fits, faults)]
        if not (best := max(fitting, key=lambda each: each.is_wild, default=None)):
            return False
        self.best, self._deadline = best, min(self._deadline, time.process_time() + FURTHER_SECONDS)
        return best.is_wild or self._query.symptom != "crash" or time.process_time() > self._deadline


def _clean_programs(arguments: Arguments, programs: list[Program], seconds: float) -> list[IsolatedProgram]:
    """The first and the last, each on its own. Where one of them faults on the GPU, that is the compiler's doing."""
    runs = {ids: interpret(arguments, [ids], seconds / 4) for ids in dict.fromkeys((programs[0], programs[-1]))}
    clean = {ids: memory for ids, memory in runs.items() if not (memory.findings.error or memory.findings.faults)}
    return [isolate(arguments, ids, memory.buffers) for ids, memory in clean.items()]


def explain_result(history: Sequence[tuple[Arguments, list[Storage]]], seconds: float) -> list[Examination]:
    """Each launch is judged on the inputs that it really had, so an earlier one's error does not count against it."""
    deadline, examinations = time.process_time() + seconds, []
    for before, after in reversed(history):
        examinations.append(_examine(before, after, max(0.1, deadline - time.process_time())))
        if examinations[-1].finding:
            break
    return examinations


def _examine(before: Arguments, after: list[Storage], seconds: float) -> Examination:
    races: list[Race] = []

    def is_enough(memory: Memory) -> bool:
        races.extend(_races_that_show(memory, after))
        return bool(memory.findings.faults or races)

    memory = interpret(before, all_programs(before.grid), seconds, is_enough=is_enough)
    findings = memory.findings
    written = [buffer.storage.address for buffer in memory.buffers if buffer.outputs]
    report = Examination(before.launch.kernel.fn.__name__, findings.error, written)
    if findings.faults or races:
        return replace(report, fault=findings.faults[0]) if findings.faults else replace(report, race=races[0])
    if not findings.error and (found := first_difference(memory, after)):
        isolated = isolate(before, found.program, interpret(before, [found.program], seconds).buffers)
        return replace(report, difference=found, hazards=sorted(findings.hazards), isolated=isolated)
    return report


def _races_that_show(memory: Memory, after: list[Storage]) -> list[Race]:
    """Many races are harmless, and atomics may order what looks like one."""
    races, memory.findings.races = memory.findings.races, []
    shown = []
    for race, elements in races if "atomics" not in memory.findings.hazards else ():
        buffer, storage = next(p for p in zip(memory.buffers, after, strict=True) if p[0].name == race.subject)
        if found := difference(memory, buffer, storage, distinct([elements])):
            shown.append(replace(race, element=found.element))
        else:
            memory.findings.hazards.add("programs race")
    return shown
