"""What a caller that keeps results may know of a failure, and how a run asks it."""

from collections.abc import Callable
from dataclasses import dataclass

from trimton.model.result import Result


@dataclass(frozen=True)
class Sighting:
    """A failure that has just been reproduced."""

    launch_key: str  # equal where the same launch fails the same way, on the same toolchain and target
    script_key: str  # equal for the same files


@dataclass(frozen=True)
class Precedent:
    """An earlier run has reduced this launch."""

    result: Result
    is_same_script: bool
    needs_bisection: bool = False
    is_own: bool = False  # it was this very case's run


@dataclass(frozen=True)
class Known:
    """The failure is known, and that was all the caller wanted to learn."""


@dataclass(frozen=True)
class NotResumed:
    """A precedent's result did not fail here, so it cannot be bisected."""


# Asked once. None lets the run go on.
Recall = Callable[[Sighting], Precedent | Known | None]
