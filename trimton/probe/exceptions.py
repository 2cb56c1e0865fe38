"""Turns an exception into the facts from which the engine names the failure."""

from __future__ import annotations

import signal
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .watch import SNAPSHOT_ATTRIBUTE

MESSAGE_CHARACTERS = 20_000
_PROBE_FOLDER = str(Path(__file__).parent)


def culprit(outermost: BaseException) -> BaseException:
    error = next((link for link in chain(outermost) if hasattr(link, SNAPSHOT_ATTRIBUTE)), outermost)
    if type(error).__name__ == "CollectError" and error.__cause__:  # pytest's wrapper around an import that failed
        return error.__cause__
    return error


def describe(error: BaseException) -> dict[str, Any]:
    snapshot = getattr(error, SNAPSHOT_ATTRIBUTE, {})
    frames = _frames(error)
    origin = (_frames(list(chain(error))[-1]) if snapshot.get("step") else frames) or frames
    shown = frames if origin == frames else [*frames, *origin]  # Triton wraps a frontend error, and hides its place
    return {
        **snapshot,
        "type": type(error).__name__,
        "message": str(error)[-MESSAGE_CHARACTERS:],
        "cause": _root_cause(error)[-MESSAGE_CHARACTERS:],
        "traceback": "".join(traceback.format_list(shown))[-MESSAGE_CHARACTERS:],
        "function": origin[-1].name if origin else None,
        "line": frames[-1].line if frames else None,
        "handled_signal": _handled_signal(error),
        "is_tritons": type(error).__module__.startswith("triton."),
        "missing_module": error.name if isinstance(error, ModuleNotFoundError) else None,
    }


def _handled_signal(error: BaseException) -> str | None:
    """The one whose handler raised it, as a script's watchdog does."""
    codes = {frame.f_code for link in chain(error) for frame, _ in traceback.walk_tb(link.__traceback__)}
    if any(isinstance(link, KeyboardInterrupt) for link in chain(error)):
        return signal.SIGINT.name
    return next(
        (each.name for each in signal.Signals if getattr(signal.getsignal(each), "__code__", None) in codes), None
    )


def _frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    # The simulation calls every operator through torch/_ops.py, which a real run does not.
    return [f for f in frames if not f.filename.startswith(_PROBE_FOLDER) and not f.filename.endswith("/torch/_ops.py")]


def own_frames(error: BaseException) -> list[traceback.FrameSummary]:
    return [frame for frame in _frames(error) if Path(frame.filename).is_relative_to(Path.cwd())]


def chain(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or error.__context__


def _root_cause(error: BaseException) -> str:
    """A frontend error's own words. Its message starts with the source, and a helper's error has no words at all."""
    for link in chain(error):
        if not hasattr(link, "error_message"):
            return f"{type(link).__name__}: {link}"
        if link.error_message and not hasattr(link.__cause__ or link.__context__, "error_message"):
            return str(link.error_message)
    return str(error)
