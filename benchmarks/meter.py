"""Wall time, and the peak memory of every process that the benchmark has started."""

import contextlib
import threading
import time
from typing import Self

import psutil

# Reading the PSS of a process with torch loaded walks its page tables, on the same cores as the run that is timed.
SAMPLE_SECONDS = 0.5


class Meter:
    def __init__(self) -> None:
        self.seconds = 0.0
        self.peak_bytes = 0
        self._done = threading.Event()
        self._sampler = threading.Thread(target=self._sample)

    def __enter__(self) -> Self:
        self._started = time.monotonic()
        self._sampler.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.seconds = self.elapsed
        self._done.set()
        self._sampler.join()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def _sample(self) -> None:
        while not self._done.wait(SAMPLE_SECONDS):
            self.peak_bytes = max(self.peak_bytes, sum(map(pss, psutil.Process().children(recursive=True))))


def pss(process: psutil.Process) -> int:
    """Each shared page is divided among its users, so that forks are not counted twice."""
    with contextlib.suppress(psutil.Error):
        return process.memory_full_info().pss
    return 0
