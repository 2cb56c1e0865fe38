"""Compiles an autotuner's configs side by side, into Triton's cache, where the script then finds them.

The script still tries each config in its own order. So what fails, and how, is what it would be without this.
"""

from __future__ import annotations

import contextlib
import faulthandler
import os
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

from . import processes
from .journal import Journal
from .request import Request
from .watch import watch

MOST_FORKS = 3  # each may hold a compiler's worth of the trial's memory


@contextlib.contextmanager
def compiling_ahead(tuner: Any, configs: Sequence[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Iterator[None]:
    """From the last config backwards, to meet the script. One with a hook may not be what is compiled, so it is left."""
    ahead = [each for each in configs[:0:-1] if not each.pre_hook and hasattr(each, "all_kwargs")]
    count = min(watch.request.spare_jobs, MOST_FORKS, len(ahead)) if os.nice(0) < processes.IDLE else 0
    forks = [os.fork() or _compile(tuner, ahead[first::count], args, kwargs) for first in range(count)]
    try:
        yield
    finally:
        for pid in forks:  # To wait for one would add its time to the script's.
            processes.kill(pid)


def _compile(tuner: Any, configs: Sequence[Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> NoReturn:
    try:
        os.setpgid(0, 0)
        os.nice(processes.IDLE - os.nice(0))
        processes.die_with_parent()
        faulthandler.disable()
        for fd in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), fd)
        watch.start(Request(watch.request.target, traced=False), Journal())
        for config in configs:
            with contextlib.suppress(Exception):  # it comes again, in its turn
                tuner.fn.run(*args, **{**kwargs, **config.all_kwargs(), "warmup": True})
    finally:
        os._exit(0)
