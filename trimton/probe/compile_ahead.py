"""Compiles an autotuner's configs side by side, into Triton's cache, where the script then finds them.

The script still tries each config in its own order. So what fails, and how, is what it would be without this.
"""

from __future__ import annotations

import contextlib
import faulthandler
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

from . import processes
from .journal import Journal
from .request import Request
from .watch import watch

MOST_FORKS = 3  # each may hold a compiler's worth of the trial's memory

_forks: list[int] = []


def start(tuner: Any, configs: Sequence[Any], kwargs: dict[str, Any]) -> None:
    """From the last config backwards, to meet the script. A config's hook is the user's code, and runs only once."""
    ahead = [each for each in configs[:0:-1] if not each.pre_hook and hasattr(each, "all_kwargs")]
    count = min(watch.request.spare_jobs, MOST_FORKS, len(ahead))
    _forks.extend(os.fork() or _compile(tuner, ahead[first::count], kwargs) for first in range(count))


def stop() -> None:
    """Without waiting for them, which would add their time to the script's."""
    while _forks:
        with contextlib.suppress(OSError):
            os.kill(_forks.pop(), signal.SIGTERM)


def _compile(tuner: Any, configs: Sequence[Any], kwargs: dict[str, Any]) -> NoReturn:
    try:
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # an exception ends its ptxas too
        processes.mark_as_ahead()
        processes.die_with_parent()
        faulthandler.disable()
        for fd in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), fd)
        watch.start(Request(watch.request.target, traced=False), Journal())
        for config in configs:
            with contextlib.suppress(Exception):  # it comes again, in its turn
                tuner.fn.run(*tuner.nargs.values(), **{**kwargs, **config.all_kwargs(), "warmup": True})
    finally:
        os._exit(0)
