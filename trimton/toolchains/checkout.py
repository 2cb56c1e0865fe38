"""A checkout of Triton's source, and whether the installed Triton was built from it."""

import subprocess
from pathlib import Path

from trimton.model.toolchain import commit_in

PACKAGE = Path("python/triton")


def checkout_around(folder: Path) -> Path | None:
    return next((each for each in (folder, *folder.parents) if (each / PACKAGE / "__init__.py").is_file()), None)


def is_at_commit(checkout: Path, label: str) -> bool | None:
    """None where the label or git names no commit."""
    if not (named := commit_in(label)) or not (checkout / ".git").exists():
        return None
    try:
        head = subprocess.run(["git", "rev-parse", "HEAD"], cwd=checkout, capture_output=True, text=True, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    return head.stdout.startswith(named)


def is_built_from(checkout: Path, package: Path, label: str) -> bool:
    """`package` is the installed `triton` folder: the checkout's own, or a copy that `pip install .` made."""
    source = checkout / PACKAGE
    if package.resolve() == source.resolve():
        return True
    pairs = ((path, package / path.relative_to(source)) for path in source.rglob("*.py"))
    is_copy = all(ours.read_bytes() == theirs.read_bytes() for ours, theirs in pairs if theirs.is_file())
    return is_copy and is_at_commit(checkout, label) is not False
