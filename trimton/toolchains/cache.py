"""Folders of installed packages, shared by every process on the machine.

An entry appears and disappears by one rename, so a kill never leaves half of one. Its users share one lock, which
eviction must take alone; a second lock lets one process at a time fill it. The kernel frees both when a holder dies.

The folder may hold the user's own files too. Only what a lock file shows to be ours is ever removed.
"""

import fcntl
import math
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import platformdirs

from trimton.model.errors import BadInput, CannotRun
from trimton.toolchains import sharing
from trimton.toolchains.watcher import POLL_SECONDS, Watcher

DEFAULT_GB = 20
SIZE_FILE = ".bytes"  # written last, so it also dates the entry
_WORKSPACE = re.compile(r"(?P<entry>.+)@[a-z0-9_]{8}")

# Given the folder to fill, and a scratch folder on the same disk.
Fill = Callable[[Path, Path], None]


def cache_folder() -> Path:
    return Path(os.environ.get("TRIMTON_CACHE") or platformdirs.user_cache_dir("trimton")).expanduser().resolve()


def entries_folder() -> Path:
    return cache_folder() / "entries"


def entry_names() -> tuple[str, ...]:
    return tuple(path.name for path in entries_folder().glob("*") if _recorded_size(path) is not None)


@contextmanager
def use_entry(name: str, fill: Fill, watcher: Watcher) -> Iterator[Path]:
    """Yield the entry, filled first if it is missing. It is not evicted while the block runs."""
    entry = entries_folder() / name
    with _open_lock(name, "use") as lock:
        _acquire(lock, fcntl.LOCK_SH, watcher)
        with _disk_errors():
            if not os.path.lexists(entry):
                _create(entry, fill, watcher)
            if _recorded_size(entry) is None:
                raise CannotRun(f"{entry} was not made by Trimton: move it, or set TRIMTON_CACHE to another folder.")
            sharing.refuse_overwritten(entry)
            now = time.time_ns()  # The file system's own clock is too coarse to order two quick uses.
            os.utime(entry, ns=(now, now))
        yield entry


def _create(entry: Path, fill: Fill, watcher: Watcher) -> None:
    cap = _cap_bytes()
    with _open_lock(entry.name, "fill") as lock:
        _acquire(lock, fcntl.LOCK_EX, watcher)
        if entry.exists():
            return
        with _workspace(entry.name) as scratch:
            staged = scratch / "staged"
            staged.mkdir()
            staged.chmod(0o755)
            fill(staged, scratch)
            entry.parent.mkdir(exist_ok=True)
            _commit(staged, entry)
    _sweep_workspaces()
    _evict(cap)


def _commit(staged: Path, entry: Path) -> None:
    """One at a time, so that two fetches which ran side by side still share their files."""
    size = _measure(staged)
    with _open_lock("entries", "commit") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if own := list(sharing.shared_in(staged)):
            others = [*sharing.shared_in(*(each for _, _, each in _usage())), *own]
            for file in own:
                sharing.link_to_twin(file, others)
        (staged / SIZE_FILE).write_text(str(size))
        staged.rename(entry)


def remove_idle(prefix: str) -> None:
    for _, _, entry in _usage():
        if entry.name.startswith(prefix):
            _remove_if_idle(entry)


def _evict(cap: float) -> None:
    sizes = {entry: size for _, size, entry in sorted(_usage())}
    for entry in list(sizes):
        if sum(sizes.values()) <= cap or sum(sizes.values()) - sharing.bytes_saved(sizes) <= cap:
            return
        if _remove_if_idle(entry):
            del sizes[entry]


def _usage() -> Iterator[tuple[int, int, Path]]:
    for entry in entries_folder().glob("*"):
        with suppress(FileNotFoundError):  # Another process has just evicted it.
            if _was_used(entry.name) and not entry.is_symlink() and (size := _recorded_size(entry)) is not None:
                yield entry.stat().st_mtime_ns, size, entry


def _recorded_size(entry: Path) -> int | None:
    try:
        return int((entry / SIZE_FILE).read_text())
    except (OSError, ValueError):
        return None


def _was_used(name: str) -> bool:
    """This lock is made before any entry or workspace of that name, and never removed."""
    return _lock_path(name, "use").is_file()


def _was_changed(entry: Path) -> bool:
    """People patch a cached Triton to debug it. Python's own bytecode does not count."""
    filled = (entry / SIZE_FILE).stat()
    # A file that was moved in keeps its mtime. Its ctime tells, unless the whole cache has been copied.
    is_original = filled.st_ctime_ns == filled.st_mtime_ns
    shared = {each.path: each for each in sharing.shared_in(entry) if each.path.exists()}
    if not all(each.is_intact() for each in shared.values()):
        return True
    files = (Path(folder, name) for folder, _, names in os.walk(entry) for name in names)
    stats = (path.lstat() for path in files if path.parent.name != "__pycache__" and path not in shared)
    return any(max(stat.st_mtime_ns, stat.st_ctime_ns if is_original else 0) > filled.st_mtime_ns for stat in stats)


def _remove_if_idle(entry: Path) -> bool:
    with _open_lock(entry.name, "use") as lock:
        if not _try_lock(lock, fcntl.LOCK_EX):
            return False
        with suppress(FileNotFoundError):
            if _was_changed(entry):
                return False
            with _workspace(entry.name) as scratch:
                entry.rename(scratch / "evicted")
        return True


@contextmanager
def _workspace(name: str) -> Iterator[Path]:
    parent = cache_folder() / "work"
    parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f"{name}@", dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def _sweep_workspaces() -> None:
    """Remove what killed processes left."""
    for folder in list(cache_folder().glob("work/*")):
        if (named := _WORKSPACE.fullmatch(folder.name)) and _was_used(named["entry"]):
            with _open_lock(named["entry"], "fill") as lock:
                if _try_lock(lock, fcntl.LOCK_EX):
                    shutil.rmtree(folder, ignore_errors=True)


def _lock_path(name: str, purpose: str) -> Path:
    return cache_folder() / "locks" / f"{name}.{purpose}"


def _open_lock(name: str, purpose: str) -> IO[str]:
    path = _lock_path(name, purpose)
    with _disk_errors():
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("a+")


def _try_lock(lock: IO[str], mode: int) -> bool:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _acquire(lock: IO[str], mode: int, watcher: Watcher) -> None:
    if _try_lock(lock, mode):
        return
    watcher.say(f"Waiting for another fetch of {Path(lock.name).stem}")
    while not _try_lock(lock, mode):
        watcher.raise_if_stopped()
        time.sleep(POLL_SECONDS)


def _measure(folder: Path) -> int:
    return sum(path.lstat().st_size for path in folder.rglob("*"))


def _cap_bytes() -> float:
    text = os.environ.get("TRIMTON_CACHE_GB") or str(DEFAULT_GB)
    with suppress(ValueError):
        if 0 <= float(text) < math.inf:
            return float(text) * 1e9
    raise BadInput(f"TRIMTON_CACHE_GB must be a number of gigabytes, not {text!r}.")


@contextmanager
def _disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CannotRun(f"Cannot write to the toolchain cache (TRIMTON_CACHE): {error}") from error
