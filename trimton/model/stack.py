"""Where in the compiler's C++ it crashed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Frame:
    function: str  # qualified, without parameters or template arguments
    file: str | None = None  # relative to Triton's source tree; None outside it, and where the build does not say
    line: int | None = None


@dataclass(frozen=True)
class Stack:
    """Of the minimized program, on the case's own build and target."""

    frames: tuple[Frame, ...]  # innermost first, and cut to those that matter
    signal: str
    symbolizer: str | None  # None where there was none, so that only functions are named

    @property
    def files(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(frame.file for frame in self.frames if frame.file))
