"""Runs a command with the probe in each of its Python processes, and ends all that it started."""

import contextlib
import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import trimton.probe.command.startup
from trimton.model.case import Case
from trimton.model.errors import BadInput
from trimton.model.options import Options
from trimton.model.targets import Target
from trimton.model.trial import Trial
from trimton.probe import pytest_plugin
from trimton.probe.command.records import PROCESSES, SETTINGS
from trimton.probe.scratch import scratch_variables
from trimton.probe.sweep.records import Settings
from trimton.runner.command.following import OUTPUT, Follower, Steps, Tell
from trimton.runner.command.interpreter import own_release
from trimton.runner.confinement.local_sandbox import LocalSandbox
from trimton.runner.runner import POLL_SECONDS, Runner
from trimton.runner.shell import read_shell
from trimton.toolchains.interpreters import interpreters

TEMPORARY = "tmp"
_MARKER = "TRIMTON_COMMAND"
_STARTUP = Path(trimton.probe.command.startup.__file__).parent


def run_command(
    case: Case,
    target: Target,
    runner: Runner,
    folder: Path,
    seconds: float,
    tell: Tell,
    how: Trial | None = None,
    sweep: Settings | None = None,
) -> int | None:
    """Gives its exit status, or None if it had to be stopped. Its processes leave their records in `folder`.

    With `how`, its kernels are executed as that trial's would be.
    """
    (folder / PROCESSES).mkdir()
    settings = {"request": _request(how, runner.options), "sweep": sweep and asdict(sweep)}
    (folder / SETTINGS).write_text(json.dumps({**_settings(case, target, runner), **settings}))
    deadline, steps, follower = time.monotonic() + seconds, Steps(folder), Follower(folder, tell)
    with _started(case, folder, runner.options, real=bool(how and how.real)) as process:
        while process.poll() is None and time.monotonic() < deadline:
            runner.check_time()
            if steps.longest_seconds() > runner.options.hang_seconds:
                break
            follower.report()
            time.sleep(POLL_SECONDS)
        follower.report(has_ended=process.returncode is not None)
        return process.returncode


def _settings(case: Case, target: Target, runner: Runner) -> dict[str, object]:
    toolchain = runner.toolchain(case.environment.triton)
    wanted = (runner.release, case.environment.build or runner.release)
    lends_triton = toolchain.triton and own_release(case.command[0], runner.options) not in wanted
    return {
        "target": asdict(target),
        "folder": str(Path.cwd()),
        "python": next(each.minor for each in interpreters() if each.path == toolchain.python),
        "triton": [str(toolchain.triton)] if lends_triton else [],
        "packages": [str(folder) for folder in toolchain.packages],
        "unrelated_variables": list(os.environ.keys() - read_shell(case.files, is_users_own=True).switches.keys()),
    }


def _request(how: Trial | None, options: Options) -> dict[str, object]:
    limits = {"hang_seconds": options.hang_seconds, "memory_bytes": options.memory_bytes}
    if not how:
        return {"limits": limits}
    return {"action": how.action, "real": how.real, "limits": limits, "records_launches": False, **how.details}


def _environment(case: Case, folder: Path, real: bool) -> dict[str, str]:
    own = {
        name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"
    }  # it would be an origin's
    return {
        **own,
        **case.environment.switches,
        _MARKER: str(folder),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(_STARTUP), own.get("PYTHONPATH")])),
        "PYTEST_PLUGINS": ",".join(filter(None, [pytest_plugin.NAME, own.get("PYTEST_PLUGINS")])),
        "PYTEST_ADDOPTS": f"{own.get('PYTEST_ADDOPTS', '')} {pytest_plugin.OPTIONS}{' --capture=no' * real}",
        **scratch_variables(folder / TEMPORARY),
        **({} if real else {"CUDA_VISIBLE_DEVICES": "", "HIP_VISIBLE_DEVICES": ""}),
        "OMP_NUM_THREADS": "1",  # thread pools do not survive a fork
    }


@contextlib.contextmanager
def _started(case: Case, folder: Path, options: Options, real: bool) -> Iterator[subprocess.Popen[bytes]]:
    if not shutil.which(case.command[0]):
        raise BadInput(f"Cannot run {case.command[0]}: there is no such program, or it is not executable.")
    (folder / TEMPORARY).mkdir()
    sandbox = LocalSandbox(options, folder / TEMPORARY)
    with (folder / OUTPUT).open("wb") as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = sandbox.start_command(case.command, folder, _environment(case, folder, real), **streams)
    try:
        yield process
    finally:
        sandbox.end()
