"""Builds a commit with the user's own command, and finds what that made."""

import importlib
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from trimton.bisect.commits.git import git, git_environment
from trimton.model.errors import CannotRun
from trimton.toolchains.builds import installed_package

OUTPUT = "TRIMTON_BUILD_DIR"
# From outside. A crash is the commit's own. A shell exits with 128 and the signal's number.
_KILLS = (signal.SIGKILL, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def build(tree: Path, commit: str, command: str, output: Path) -> Path | None:
    """The wheel or folder, or None where the commit does not build. Ignored files stay, so builds are incremental."""
    git(tree, "checkout", "--quiet", "--force", "--detach", commit)
    shutil.rmtree(output, ignore_errors=True)
    output.mkdir()
    before = _products(tree)
    if code := _run(command, tree, output):
        if -code in _KILLS or code - 128 in _KILLS:
            raise CannotRun("The build was killed, which says nothing of the commit. Run this again to go on.")
        return None
    if any(output.iterdir()):
        return output
    return next((path for path, stamp in _products(tree).items() if before.get(path) != stamp), tree)


def _products(tree: Path) -> dict[Path, int]:
    """Where else builds end up, each with the time of its last change."""
    importlib.invalidate_caches()
    wheels = {path: path for pattern in ("dist/*.whl", "python/dist/*.whl") for path in tree.glob(pattern)}
    installed = {package.resolve(): package / "__init__.py"} if (package := installed_package()) else {}
    return {path: file.stat().st_ctime_ns for path, file in (wheels | installed).items()}


def _run(command: str, tree: Path, output: Path) -> int:
    environment = git_environment() | {OUTPUT: str(output)}
    process = subprocess.Popen(  # standard output is for the answer
        command, shell=True, cwd=tree, env=environment, stdin=subprocess.DEVNULL, stdout=sys.__stderr__, process_group=0
    )
    try:
        return process.wait()
    finally:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
