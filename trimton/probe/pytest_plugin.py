"""Hears of failures from pytest, which swallows exceptions, whether we start it or the user does."""

from __future__ import annotations

import mmap
import os
import signal
import sys
import types
from collections.abc import Callable
from typing import Any

from . import processes
from .facts import Facts
from .watch import watch

NAME = "trimton_probe_plugin"
# pytest's own rewriting would keep checks from being excused, and formatting each failure's traceback is slow.
OPTIONS = "--assert=plain --tb=no -p no:faulthandler --continue-on-collection-errors"
# A project's settings may ask for plugins, which are not loaded. The command form runs with all of them.
WITHOUT_PROJECT = ("-c", os.devnull, "--rootdir=.", "--confcutdir=.")


def listen(record: Callable[..., None]) -> None:
    def pytest_exception_interact(node: Any, call: Any) -> None:
        record(call.excinfo.value, test=node.nodeid)

    def pytest_runtest_logstart(nodeid: str) -> None:
        watch.activity.begin_test(nodeid)

    def pytest_runtest_teardown() -> None:
        watch.compile_errors.clear()  # a test that catches one expects it

    def pytest_keyboard_interrupt(excinfo: Any) -> None:
        watch.journal.note(Facts(skipped=f"pytest was stopped before its last test: {str(excinfo.value)[:200]}"))

    hooks = (pytest_keyboard_interrupt, pytest_exception_interact, pytest_runtest_logstart, pytest_runtest_teardown)
    plugin = types.ModuleType(NAME, "PYTEST_DONT_REWRITE")
    vars(plugin).update({hook.__name__: hook for hook in hooks})
    if watch.request.capture and not watch.request.real:
        vars(plugin).update(pytest_collection_finish=_outlive_crashes)
    sys.modules[NAME] = plugin


def _outlive_crashes(session: Any) -> None:
    """The tests run in a fork. When one takes it down, another fork goes on with the next test."""
    # xdist replaces a worker that dies, and a fork would lack the thread that it is sent its tests by.
    if hasattr(session.config, "workerinput") or len(session.items) < 2 or session.config.getoption("maxfail"):
        return
    started = memoryview(mmap.mmap(-1, 8)).cast("q")
    while True:
        sys.stdout.flush()
        done = started[0]
        if (pid := os.fork()) == 0:
            processes.die_with_parent()
            del session.items[:done]
            session.config.pluginmanager.register(_Counter(started))
            return
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        if -code not in processes.CRASHES or started[0] == done:
            _end_as(code)
        journal = watch.journal
        journal.incidents.append({**journal.snapshot(), "signal": signal.Signals(-code).name})
        for page in (journal.step, journal.launch, journal.origin, journal.module):
            page.clear()


class _Counter:
    def __init__(self, started: Any) -> None:
        self._started = started

    def pytest_runtest_logstart(self) -> None:
        self._started[0] += 1


def _end_as(code: int) -> None:
    if code < 0:
        os.kill(os.getpid(), -code)
    os._exit(abs(code))
