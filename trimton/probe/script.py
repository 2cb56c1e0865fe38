"""Runs the user's script, or its tests, and records how it failed."""

from __future__ import annotations

import contextlib
import os
import sys
import types
from pathlib import Path

from . import compiler_hooks, pytest_plugin, simulated, spawning, workarounds, writes
from .checks.excusing import own_modules, run_as_main
from .ending import to_the_very_end
from .exceptions import chain
from .facts import Facts, exit_words
from .incidents import Incidents
from .journal import Journal
from .left_behind import watch_lookups
from .refusals import refused_write
from .request import Request
from .watch import watch


def run(request: Request, journal: Journal) -> None:
    compiler_hooks.install()
    if not request.real:
        simulated.plug_in(request.target, journal)
        spawning.fork_instead()
        own_modules.are_in(Path.cwd())
    watch.start(request, journal)
    workarounds.prepare()
    watch_lookups(journal)
    incidents = Incidents(journal)
    _listen_to_pytest(incidents, is_at_home=bool(request.home))
    writes.install()
    is_last = request.id and not (request.resident or request.neighbour)  # the warm-up has no id
    with to_the_very_end(incidents.record) if is_last else contextlib.nullcontext():
        _run_entry(request, journal, incidents)
    incidents.record_swallowed(watch.compile_errors)
    if os.environ.get("TRITON_INTERPRET") == "1":
        journal.note(Facts(asks_for_interpreter=True))
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()


def _run_entry(request: Request, journal: Journal, incidents: Incidents) -> None:
    try:
        if request.action == "pytest":
            _run_tests(request.entry)
        else:
            _run_as_main(Path(request.entry).absolute())
    except SystemExit as error:
        if error.code:
            journal.note(Facts(exit_message=exit_words(error.code), refused_write=refused_write(chain(error), journal)))
    except BaseException as error:
        incidents.record(error)


def _run_as_main(entry: Path) -> None:
    sys.argv = [entry.name]
    sys.path.insert(0, str(entry.parent))
    try:
        run_as_main(entry)
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(str(entry.parent))


def _run_tests(entry: str) -> None:
    import pytest

    def device() -> str:
        """Triton's own tests take it from a conftest.py, which reports that copy one leave behind."""
        watch.journal.note(Facts(assumed_device=True))
        return "cuda"

    fixtures = types.ModuleType("trimton_probe_fixtures")
    vars(fixtures).update(device=pytest.fixture(device))
    sys.path.insert(0, str(Path.cwd()))
    pytest.main([entry, "-q", "-p", "no:cacheprovider"], plugins=[fixtures])


def _listen_to_pytest(incidents: Incidents, is_at_home: bool) -> None:
    pytest_plugin.listen(incidents.record)
    # Plugins that happen to be installed are not the reporter's.
    options = " ".join([pytest_plugin.OPTIONS, *(pytest_plugin.WITHOUT_PROJECT if is_at_home else ())])
    options += " --capture=no" * watch.request.real  # a device assert's words must outlive the process
    os.environ.update(PYTEST_PLUGINS=pytest_plugin.NAME, PYTEST_ADDOPTS=options, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
