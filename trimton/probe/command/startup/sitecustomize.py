"""Run by every Python that the command starts, before any of its own code."""

import importlib
import os
import sys
import types
from pathlib import Path


def _join() -> None:
    # Under a name of its own, so that the engine and its dependencies are never imported here.
    package = types.ModuleType("trimton_probe")
    package.__path__ = [str(Path(__file__).parents[2])]
    sys.modules[package.__name__] = package
    importlib.import_module("trimton_probe.command.process").join(Path(os.environ["TRIMTON_COMMAND"]))


def _run_the_users_own() -> None:
    sys.path[:] = [entry for entry in sys.path if Path(entry) != Path(__file__).parent]
    ours = sys.modules.pop(__name__)
    try:
        importlib.import_module(__name__)
    except ModuleNotFoundError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, ours)


# A build tool may start a Python that is too old for the probe, and for Trimton's toolchains.
if "TRIMTON_COMMAND" in os.environ and sys.hexversion >= 0x030A0000:
    _join()
_run_the_users_own()
