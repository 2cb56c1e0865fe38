"""The action that says what a launch should write, by the interpreter alone. Nothing is compiled."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from . import script
from .capture.launch import Launch
from .facts import Facts, Output
from .interpreter.arguments import Arguments
from .interpreter.buffers import Buffer, distinct
from .interpreter.comparison import tolerances
from .interpreter.interpretation import all_programs, interpret
from .interpreter.memory import Memory
from .journal import Journal
from .real import hook
from .request import Request

MOST_VALUES = 8  # of one buffer: a test is for reading


def run(request: Request, journal: Journal) -> None:
    def on_launch(launch: Launch, _start: hook.Start) -> None:
        arguments = Arguments.of(launch)
        memory = interpret(arguments, all_programs(arguments.grid), request.explain_seconds, request.also_check)
        report = memory.report()
        hazards = [*report.hazards, *["programs race"] * bool(memory.findings.races)]
        hazards += ["lanes share an element that they read and write"] * any(map(_is_contended, memory.buffers))
        outputs = [_output(memory, buffer) for buffer in memory.buffers if buffer.outputs]
        journal.note(Facts(interpreted=replace(report, hazards=hazards), outputs=outputs))

    hook.handle_launches(on_launch)
    script.run(request, journal)


def _is_contended(buffer: Buffer) -> bool:
    """One thread may store before another has loaded, which the interpreter never shows."""
    written = distinct(buffer.outputs)
    return sum(map(len, buffer.outputs)) > len(written) and bool(np.isin(written, distinct(buffer.inputs)).any())


def _output(memory: Memory, buffer: Buffer) -> Output:
    """Of elements that are spread evenly over those written."""
    written = distinct(buffer.outputs)
    elements = written[np.linspace(0, len(written) - 1, min(len(written), MOST_VALUES)).astype(int)]
    relative, absolute = tolerances(memory, buffer.values(written))
    return Output(buffer.name, elements.tolist(), buffer.values(elements).tolist(), relative, absolute)
