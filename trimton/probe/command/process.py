"""Follows one process of a command. Until it imports torch or Triton, nothing is simulated and little is spent."""

from __future__ import annotations

import atexit
import faulthandler
import importlib
import importlib.util
import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from .. import pytest_plugin, writes
from ..checks.excusing import own_modules, run_as_main
from ..ending import hear_of_threads
from ..exceptions import culprit, describe
from ..facts import Facts
from ..patching import after_import, around
from ..request import Request
from ..sweep.log import log
from ..sweep.pytest_hooks import tests
from ..sweep.records import Settings
from ..watch import watch
from .records import PROCESSES, SETTINGS, Record

_EXECUTING = {"execute": "..real.execution", "interpret": "..interpreted.session"}


class _Caught(list[BaseException]):
    """Written down at each change: a pool's worker hands its error to its parent, and is then ended unawares."""

    def __init__(self, record: Record) -> None:
        self._page = record.caught

    def append(self, error: BaseException) -> None:
        super().append(error)
        self._page.append(describe(culprit(error)) | {"after_reading_output": False, "caught": True})

    def __delitem__(self, which: Any) -> None:
        super().__delitem__(which)
        kept = self._page.values()[: len(self)]
        self._page.clear()
        for description in kept:
            self._page.append(description)

    def clear(self) -> None:
        del self[:]


class Process:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.settings = json.loads((folder / SETTINGS).read_text())
        self.journal = Record(self._own_folder())
        self._is_simulating = False
        self._incidents: Any = None
        self._sweep: Any = None

    def _own_folder(self) -> Path:
        return self._folder / PROCESSES / f"{time.monotonic_ns():020}-{os.getpid()}"

    def after_fork(self) -> None:
        if self._folder.exists() and not (self._sweep and self._sweep.is_compiler):
            self.journal.move_to(self._own_folder())

    def record(self, error: BaseException, test: str | None = None) -> None:
        if self._incidents and not (self._sweep and self._sweep.claims(error, test)):
            self._incidents.record(error, test=test)

    def on_uncaught(self, hook: Callable[..., None], kind: type, error: BaseException, trace: Any) -> None:
        self.record(error)
        hook(kind, error, trace)

    def on_import(self, module: Any) -> None:
        """Either may import the other, and both must be whole."""
        other = "torch" if module.__name__ == "triton" else "triton"
        is_half_loaded = other in sys.modules and getattr(sys.modules[other].__spec__, "_initializing", False)
        if self._is_simulating or is_half_loaded or not importlib.util.find_spec(other):
            return
        self._is_simulating = True
        try:
            self._simulate()
        except Exception:
            self.journal.note(Facts(probe_error=traceback.format_exc()))
            os._exit(1)

    def _simulate(self) -> None:
        if self.settings["triton"] and sys.version_info.minor != self.settings["python"]:
            wanted, own = self.settings["python"], sys.version_info.minor
            raise RuntimeError(f"the Triton asked for is built for Python 3.{wanted}, and the command runs 3.{own}.")
        for name in ("torch", "triton"):
            importlib.import_module(name)
        from .. import compiler_hooks, simulated, spawning
        from ..incidents import Incidents

        compiler_hooks.install()
        if not watch.request.real:
            simulated.plug_in(self.settings["target"], self.journal)
            spawning.install()
        if sweep := self.settings["sweep"]:
            from ..sweep.session import Session

            self._sweep = Session(self._folder, Settings(**sweep))
        if action := _EXECUTING.get(watch.request.action):
            atexit.register(importlib.import_module(action, __package__).join(watch.request, self.journal))
        self._incidents = Incidents(self.journal)


def _run_own_script(event: str, args: tuple[Any, ...]) -> None:
    """Python loads the main script by no loader, so this is the one chance to excuse its checks."""
    if event == "cpython.run_file" and own_modules.include(script := Path(args[0]).absolute()) and script.is_file():
        run_as_main(script)
        raise SystemExit


def join(folder: Path) -> None:
    process = Process(folder)
    settings = process.settings
    if sys.version_info.minor == settings["python"]:
        sys.path[:] = [*settings["triton"], *sys.path, *settings["packages"]]
    writes.install()
    faulthandler.enable(process.journal.crash.fd, all_threads=False)  # no parent of ours sees how this one ends
    unrelated = settings["unrelated_variables"]
    request = Request(settings["target"], capture=True, records_launches=True, unrelated_variables=unrelated)
    watch.start(replace(request, **settings["request"]), process.journal)
    watch.compile_errors = _Caught(process.journal)
    own_modules.are_in(Path(settings["folder"]))
    pytest_plugin.listen(process.record)
    if settings["sweep"]:
        log.open(folder)
        tests.follow()
    around(sys, "excepthook", process.on_uncaught)
    hear_of_threads(process.record)
    os.register_at_fork(after_in_child=process.after_fork)
    sys.addaudithook(_run_own_script)
    for name in ("torch", "triton"):
        after_import(name, process.on_import)
