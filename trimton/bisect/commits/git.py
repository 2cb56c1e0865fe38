"""Runs git."""

import os
import subprocess
from pathlib import Path

from trimton.model.errors import BadInput, CannotRun

# A hook or a `git bisect run` around Trimton sets these, and they would win over the folder that was named.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_SETTINGS = ("core.hooksPath=/dev/null", "log.showSignature=false", "log.follow=false", "color.ui=false")


class GitFailed(CannotRun):
    pass


def git_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name not in _REDIRECTING}


def git(folder: Path, *arguments: str, text: str = "", accepted: tuple[int, ...] = (0,)) -> str:
    command = ["git", "-C", str(folder), *(word for each in _SETTINGS for word in ("-c", each)), *arguments]
    environment = git_environment() | {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"}
    try:
        ran = subprocess.run(command, input=text, env=environment, capture_output=True, errors="replace")
    except FileNotFoundError:
        raise GitFailed("git is not installed.") from None
    if ran.returncode not in accepted:
        reason = next((line for line in ran.stderr.splitlines() if line.startswith(("fatal", "error"))), ran.stderr)
        raise GitFailed(f"`git {arguments[0]}` failed: {reason.strip().removeprefix('fatal: ').rstrip('.')[:300]}.")
    return ran.stdout.strip()


def commit_named(folder: Path, name: str) -> str | None:
    return git(folder, "rev-parse", "-q", "--verify", "--end-of-options", f"{name}^{{commit}}", accepted=(0, 1)) or None


def repository_at(path: Path) -> Path:
    """Its top, from which paths are counted. A folder that merely lies in some other repository is refused."""
    try:
        above = git(path, "rev-parse", "--show-cdup")
    except GitFailed as error:
        raise BadInput(f"{path.name or path} is not a git repository that can be read. {error}") from None
    if above and not (path / above / "python/triton").is_dir():
        raise BadInput(f"{path.name} is not a clone of Triton: it lies inside another repository.")
    return (path / above).resolve()
