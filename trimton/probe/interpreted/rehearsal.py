"""The action that judges a candidate for a fault that the checking interpreter found."""

from __future__ import annotations

import os
import re
import time
from dataclasses import replace

from .. import script
from ..capture.launch import Launch
from ..facts import Facts
from ..interpreter.arguments import Arguments
from ..journal import Journal
from ..real import hook
from ..reports import Interpreted
from ..request import Request
from ..simulated.marks import mark
from ..ttir.execution import Execution
from .checks import on_host
from .lowering import Lowering


class _Rehearsal:
    def __init__(self, request: Request, journal: Journal) -> None:
        self._request = request
        self._journal = journal
        self._neighbour_passes = self._earlier_launches_pass = True
        self._lowering = Lowering()

    def for_neighbour(self, launch: Launch, start: hook.Start) -> None:
        report = self._interpret(launch, start)
        self._neighbour_passes &= not report.faults and not report.error

    def for_fault(self, launch: Launch, start: hook.Start) -> None:
        report = (
            self._interpret(launch, start) if self._earlier_launches_pass else Interpreted(error="an earlier fault")
        )
        self._earlier_launches_pass = not report.faults and not report.error
        self._journal.note(Facts(interpreted=report))
        if report.faults and self._neighbour_passes:
            self._journal.note(Facts(operations=sorted(set(re.findall(r"\btt\.(\w+)", self._lowered.asm["ttir"])))))

    def _interpret(self, launch: Launch, start: hook.Start) -> Interpreted:
        with on_host():
            arguments = Arguments.of(launch)
        self._lowered = lowered = self._lowering.of(arguments, start)
        deadline = time.process_time() + self._request.explain_seconds
        with on_host():
            for storage in arguments.storages:  # a large one is blank, and only zeros are asked of that
                mark(storage.raw, "unknown", False)
            try:
                execution = Execution(arguments, lowered.src, lowered.asm, deadline, is_alone=True)
                execution.run((0, 0, 0))
            except Exception as error:
                return Interpreted(error=f"{type(error).__name__}: {error}")
        return replace(execution.report(), error="a value is unknown" if execution.findings.unknown_accesses else None)


def run(request: Request, journal: Journal) -> None:
    os.environ["TRITON_ALWAYS_COMPILE"] = "1"
    hook.install()
    rehearsal = _Rehearsal(request, journal)
    if neighbour := request.neighbour:
        hook.handle_launches(rehearsal.for_neighbour)
        script.run(replace(request, entry=neighbour), journal)
    hook.handle_launches(rehearsal.for_fault)
    script.run(request, journal)
