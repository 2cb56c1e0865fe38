"""Turns an exception into the facts from which the engine names the failure."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from .capture.calls import direct_calls
from .journal import Journal
from .simulated.contents import contents
from .watch import SNAPSHOT_ATTRIBUTE

MAX_INCIDENTS = 200
MESSAGE_CHARACTERS = 20_000
_PROBE_FOLDER = str(Path(__file__).parent)


class Incidents:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._count = 0

    def record(self, error: BaseException) -> None:
        self._count += 1
        if self._count <= MAX_INCIDENTS:
            self._journal.incidents.append(_describe(error))

    def record_swallowed(self, compile_errors: Iterable[BaseException]) -> None:
        """Reporters often catch the failure in order to print it."""
        if not self._count:
            for error in compile_errors:
                self.record(error)


def _describe(outermost: BaseException) -> dict[str, Any]:
    error = next((link for link in _chain(outermost) if hasattr(link, SNAPSHOT_ATTRIBUTE)), outermost)
    if type(error).__name__ == "CollectError" and error.__cause__:  # pytest's wrapper around an import that failed
        error = error.__cause__
    snapshot = getattr(error, SNAPSHOT_ATTRIBUTE, {})
    frames = _frames(error)
    origin = (_frames(list(_chain(error))[-1]) if snapshot.get("step") else frames) or frames
    return {
        **snapshot,
        "type": type(error).__name__,
        "message": str(error)[-MESSAGE_CHARACTERS:],
        "cause": _root_cause(error)[-MESSAGE_CHARACTERS:],
        "traceback": "".join(traceback.format_list(frames))[-MESSAGE_CHARACTERS:],
        "function": origin[-1].name if origin else None,
        "line": frames[-1].line if frames else None,
        "missing_module": error.name if isinstance(error, ModuleNotFoundError) else None,
        "after_reading_output": contents.unknown_was_read,
        "calls": [] if snapshot.get("step") else direct_calls(error.__traceback__),
    }


def _frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(_PROBE_FOLDER)]


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _root_cause(error: BaseException) -> str:
    """A frontend error's own words. Its message starts with the source, and a helper's error has no words at all."""
    for link in _chain(error):
        if not hasattr(link, "error_message"):
            return f"{type(link).__name__}: {link}"
        if link.error_message and not hasattr(link.__cause__ or link.__context__, "error_message"):
            return str(link.error_message)
    return str(error)
