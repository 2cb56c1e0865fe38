"""A sweep as workflow commands, which GitHub Actions shows at the kernel's line."""

import os
from collections.abc import Iterator
from pathlib import Path

from trimton.probe.launches import Origin
from trimton.report.terminal import printable
from trimton.sweep import wording
from trimton.sweep.document import Cell, Occurrence, Sweep

_IN_MESSAGE = {"%": "%25", "\r": "%0D", "\n": "%0A"}
_IN_PROPERTY = {**_IN_MESSAGE, ":": "%3A", ",": "%2C"}


def annotations(sweep: Sweep, project: Path, workspace: Path) -> Iterator[str]:
    """One for each failure and line, since GitHub shows only ten of each level."""
    for group in sweep.failures:
        alike: dict[tuple[tuple[str, str], ...], list[tuple[Cell, Occurrence]]] = {}
        for cell, each in sweep.occurrences(group):
            if not each.is_known:
                alike.setdefault(tuple(_place(each, project, workspace).items()), []).append((cell, each))
        for place, found in alike.items():
            lines = [found[0][1].message, *wording.occurrence_lines(found)]
            yield _command("error", "\n".join(lines), **dict(place), title=f"Trimton: {group.title}")
    if sweep.new_gaps:
        lines = [f"{cell.name}: {wording.gap_line(gap)}" for cell, gap in sweep.new_gaps]
        yield _command("warning", wording.some(lines, "\n"), title="Trimton: the sweep is incomplete")


def _place(failure: Occurrence, project: Path, workspace: Path) -> dict[str, str]:
    """In a library's kernel it is the line that calls the library."""
    origin = failure.origin or Origin("")
    for line in filter(None, (origin.failing, origin.source, origin.caller)):
        for file in (project / line.file, project / "src" / line.file):  # the second, once it is installed
            if os.path.isfile(file) and file.is_relative_to(workspace):  # noqa: PTH113 (the name may be too long)
                return {"file": str(file.relative_to(workspace)), "line": str(line.line)}
    return {}


def _command(level: str, message: str, **properties: str) -> str:
    named = ",".join(f"{name}={_escaped(value, _IN_PROPERTY)}" for name, value in properties.items())
    return f"::{level} {named}::{_escaped(message, _IN_MESSAGE)}"


def _escaped(text: str, escapes: dict[str, str]) -> str:
    return printable(text).translate(str.maketrans(escapes))
