"""Runs pip, so that the user's own index, proxy and certificate settings apply."""

import importlib.resources
import os
import re
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from multiprocessing.connection import Pipe
from pathlib import Path

from packaging.requirements import Requirement

from trimton.model.errors import CannotRun
from trimton.toolchains.interpreters import Interpreter
from trimton.toolchains.watcher import POLL_SECONDS, Watcher

QUIET = ("--disable-pip-version-check", "--no-input", "--no-color")
PIP = (sys.executable, "-P", "-m", "pip", *QUIET)
# pip's own cache would hold a second copy of every wheel, outside the size cap.
_FETCH = ("--only-binary=:all:", "--no-cache-dir", "--retries=2", "--progress-bar=raw")
# Compiled now, because a sandbox sees the folder read-only.
_INSTALL = ("--no-user", "--no-warn-conflicts", "--compile")
# Nothing is installed into the interpreter, so a rule that protects it does not apply. The last keeps pip from
# starting again, without our hook, under a Python that the user's settings name.
_SETTINGS = {"PIP_REQUIRE_VIRTUALENV": "0", "PIP_NO_DEPS": "0", "_PIP_RUNNING_IN_SUBPROCESS": "1"}
# A report quotes pip, and an index's address may be private or hold a token.
_LOCATION = re.compile(r"(?:\w+://|(?<=located at )/.*/)(?:(?:[^\s?]*/)?(?P<file>[^\s/?]+\.whl))?[^\s)]*")


class Unsatisfiable(CannotRun):
    """The index answered, and has nothing that fits."""


def pip_environment() -> dict[str, str]:
    return {**os.environ, **_SETTINGS}


def install(
    roots: Sequence[Requirement],
    follows: Callable[[Requirement], bool],
    target: Path,
    interpreter: Interpreter,
    scratch: Path,
    watcher: Watcher,
    subject: str = "",
    settings: Mapping[str, str] | None = None,
) -> None:
    """pip chooses the versions. It sees only the dependencies that `follows` accepts."""
    arguments = ["install", *_FETCH, *_INSTALL, f"--target={target}", *map(str, roots)]
    _run(arguments, follows, interpreter, scratch, watcher, subject or ", ".join(map(str, roots)), settings)


def download(wanted: Requirement, interpreter: Interpreter, scratch: Path, watcher: Watcher) -> Path:
    """Its wheel alone, which pip has checked against the index's hash."""
    arguments = ["download", *_FETCH, "--no-deps", f"--dest={scratch / 'wheel'}", str(wanted)]
    _run(arguments, lambda _: False, interpreter, scratch, watcher, str(wanted), None)
    return next(scratch.glob("wheel/*.whl"))


def _run(
    arguments: Sequence[str],
    follows: Callable[[Requirement], bool],
    interpreter: Interpreter,
    scratch: Path,
    watcher: Watcher,
    subject: str,
    settings: Mapping[str, str] | None,
) -> None:
    script = (Path(__file__).with_name("pip_main.py"), str(importlib.resources.files("pip") / "__init__.py"))
    log = scratch / "pip.log"
    ours, theirs = Pipe()
    with ours, theirs, log.open("w") as output, log.open(errors="replace") as written:
        process = subprocess.Popen(
            [interpreter.path, *script, *QUIET, *arguments],
            stdin=theirs.fileno(),
            stdout=output,
            stderr=output,
            env={**pip_environment(), **(settings or {}), "TMPDIR": str(scratch), "PYTHONSAFEPATH": "1"},
            umask=0o022,
            process_group=0,
        )
        try:
            while process.poll() is None:
                if ours.poll(POLL_SECONDS):
                    ours.send_bytes(b"follow" if follows(Requirement(ours.recv_bytes().decode())) else b"skip")
                watcher.raise_if_stopped()
                _say_progress(written.read(), subject, watcher)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
                process.wait()
    if process.returncode:
        raise _explain(subject, log.read_text(errors="replace"))


def _say_progress(output: str, subject: str, watcher: Watcher) -> None:
    for done, total in re.findall(r"^Progress (\d+) of (\d+)\n", output, re.MULTILINE)[-1:]:
        if int(total) >= 1e6:
            watcher.say(f"Downloading {subject}: {int(done) / 1e6:.0f} of {int(total) / 1e6:.0f} MB")
    if "Installing collected packages" in output:
        watcher.say(f"Installing {subject}")


def _explain(subject: str, output: str) -> CannotRun:
    # With no connection pip also ends on "No matching distribution"; only its retries tell the two apart.
    if "Retrying" in output:
        return CannotRun(f"Could not download {subject}: the package index cannot be reached.")
    if missing := re.search(r"No matching distribution found for (.+)", output):
        return Unsatisfiable(f"The package index has no wheel of {missing[1]} for this Python and machine.")
    if "ResolutionImpossible" in output:
        causes = "; ".join(re.findall(r"^ +(.+ (?:depends on|requested) .+)", output, re.MULTILINE))
        return Unsatisfiable(f"No versions of {subject} agree with each other: {causes[:500]}.")
    errors = re.findall(r"^(?:ERROR|error): (.+)", output, re.MULTILINE) or output.splitlines()[-1:]
    reason = _LOCATION.sub(lambda found: found["file"] or "the index", " ".join(errors))
    return CannotRun(f"Could not download {subject}: {reason[:500] or 'pip was killed'}")
