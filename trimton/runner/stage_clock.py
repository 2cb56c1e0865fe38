"""Where a job's time goes."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Iterator

from trimton.model.progress import Step
from trimton.model.result import Stage

_STAGES = {
    Step.REPRODUCE: Stage.FIRST_RUN,
    Step.REDUCE: Stage.TRIALS,
    Step.CONFIRM: Stage.CONFIRMATION,
    Step.MLIR: Stage.MLIR,
    Step.BISECT: Stage.BISECTION,
}


class StageClock:
    def __init__(self) -> None:
        self._seconds: defaultdict[Stage, float] = defaultdict(float)
        self._stage, self._since = Stage.START_UP, time.monotonic()
        self._is_held = False

    def follow(self, step: Step) -> None:
        """A download belongs to whichever stage waits for it."""
        if step in _STAGES and not self._is_held:
            self._enter(_STAGES[step])

    @contextlib.contextmanager
    def timing(self, stage: Stage) -> Iterator[None]:
        """For work inside a step that is worth telling apart."""
        before, was_held, self._is_held = self._stage, self._is_held, True
        self._enter(stage)
        try:
            yield
        finally:
            self._is_held = was_held
            self._enter(before)

    def seconds(self, start_up: float) -> dict[Stage, float]:
        """`start_up` is how long the first run waited for its probe."""
        self._enter(self._stage)
        spent, waited = self._seconds.copy(), min(start_up, self._seconds[Stage.FIRST_RUN])
        spent[Stage.START_UP] += waited
        spent[Stage.FIRST_RUN] -= waited
        return {stage: round(spent[stage], 2) for stage in Stage if round(spent[stage], 2)}

    def _enter(self, stage: Stage) -> None:
        now = time.monotonic()
        self._seconds[self._stage] += now - self._since
        self._stage, self._since = stage, now
