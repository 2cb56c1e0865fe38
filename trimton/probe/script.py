"""Runs the user's script, or its tests, and records how it failed."""

from __future__ import annotations

import ast
import contextlib
import os
import sys
import types
from pathlib import Path
from typing import Any

from . import compiler_hooks, simulated
from .incidents import Incidents
from .journal import Journal
from .simulated import checks
from .watch import watch

PLUGIN_NAME = "trimton_probe_plugin"


def run(request: dict[str, Any], journal: Journal) -> None:
    compiler_hooks.install()
    if not request.get("real"):
        simulated.plug_in(request["target"], journal)
    watch.start(request, journal)
    incidents = Incidents(journal)
    _listen_to_pytest(incidents)
    try:
        if request["action"] == "pytest":
            _run_tests(request["entry"])
        else:
            _run_as_main(Path(request["entry"]).absolute())
    except SystemExit as error:
        if error.code:
            journal.facts.append({"exit_message": str(error.code)})
    except BaseException as error:
        incidents.record(error)
    incidents.record_swallowed(watch.compile_errors)
    with contextlib.suppress(OSError, ValueError):
        sys.stdout.flush()


def _run_as_main(entry: Path) -> None:
    module = types.ModuleType("__main__")
    module.__file__ = str(entry)
    sys.argv = [entry.name]
    sys.path.insert(0, str(entry.parent))
    # Kept alive: the server's own main module is still running, further down the stack.
    sys.modules.setdefault("trimton_probe_main", sys.modules["__main__"])
    sys.modules["__main__"] = module
    tree = ast.parse(entry.read_bytes(), entry)
    if not watch.request.get("real"):
        checks.excuse_asserts(tree)
    try:
        exec(compile(tree, entry, "exec", dont_inherit=True), vars(module))
    finally:
        with contextlib.suppress(ValueError):
            sys.path.remove(str(entry.parent))


def _run_tests(entry: str) -> None:
    import pytest

    sys.path.insert(0, str(Path.cwd()))
    pytest.main([entry, "-q", "-p", "no:cacheprovider"])


def _listen_to_pytest(incidents: Incidents) -> None:
    """pytest swallows exceptions, whether we start it or the script does."""

    def pytest_exception_interact(call: Any) -> None:
        incidents.record(call.excinfo.value)

    def pytest_runtest_teardown() -> None:
        watch.compile_errors.clear()  # a test that catches one expects it

    plugin = types.ModuleType(PLUGIN_NAME, "PYTEST_DONT_REWRITE")
    vars(plugin).update({hook.__name__: hook for hook in (pytest_exception_interact, pytest_runtest_teardown)})
    sys.modules[PLUGIN_NAME] = plugin
    os.environ["PYTEST_PLUGINS"] = PLUGIN_NAME
    # Formatting each failure's traceback is slow, and plugins that happen to be installed are not the reporter's.
    os.environ["PYTEST_ADDOPTS"] = "--tb=no"
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
