"""Releases bundle the same tools and libraries, so the cache holds each once, under hard links.

An entry lists the files that it may share. There is no store beside the entries: a file lasts as long as one has it.
Python files are never shared, since those are what people patch.
"""

import hashlib
import json
import os
from base64 import urlsafe_b64encode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from trimton.model.errors import CannotRun

LIST_FILE = ".shared"
SMALLEST_BYTES = 64 << 10
# A new link changes a file's ctime, so this date is what shows that nobody has written to it.
_UNTOUCHED = 1_000_000_000


@dataclass(frozen=True)
class Shared:
    path: Path
    digest: str  # as a wheel's RECORD spells it

    def is_intact(self) -> bool:
        """A copy of the cache may have lost its dates."""
        with suppress(OSError):
            return self.path.lstat().st_mtime == _UNTOUCHED or _digest(self.path) == self.digest
        return False


def is_shareable(name: str, size: int) -> bool:
    return size >= SMALLEST_BYTES and not name.endswith(".py")


def seal(path: Path) -> Shared:
    """Makes a new file fit to be shared."""
    path.chmod(path.stat().st_mode & ~0o222)
    os.utime(path, (_UNTOUCHED, _UNTOUCHED))
    return Shared(path, _digest(path))


def write_list(entry: Path, files: Iterable[Shared]) -> None:
    (entry / LIST_FILE).write_text(json.dumps({str(each.path.relative_to(entry)): each.digest for each in files}))


def shared_in(*entries: Path) -> Iterator[Shared]:
    for entry in entries:
        with suppress(OSError, ValueError, AttributeError):
            yield from (Shared(entry / name, d) for name, d in json.loads((entry / LIST_FILE).read_text()).items())


def link_to_twin(wanted: Shared, others: Iterable[Shared]) -> bool:
    """Says whether one of `others` had its content. It may be evicted meanwhile, or the disk may have no links."""
    draft = wanted.path.with_name(f".{wanted.path.name}.link")
    for other in others:
        if other.digest == wanted.digest and other.is_intact():
            with suppress(OSError):
                if not (wanted.path.exists() and wanted.path.samefile(other.path)):
                    draft.hardlink_to(other.path)
                    draft.replace(wanted.path)
                return True
    return False


def bytes_saved(entries: Iterable[Path]) -> int:
    """By how much the sizes of all their files exceed what the disk holds."""
    stats = []
    for each in shared_in(*entries):
        with suppress(OSError):
            stats.append(each.path.lstat())
    return sum(stat.st_size for stat in stats) - sum({stat.st_ino: stat.st_size for stat in stats}.values())


def refuse_overwritten(entry: Path) -> None:
    """Root can write to a read-only file, and so change every release that has it."""
    for file in shared_in(entry):
        if file.path.exists() and file.path.stat().st_nlink > 1 and not file.is_intact():
            twins = (each.path for each in shared_in(*entry.parent.iterdir()) if each.path.exists())
            names = sorted({path.relative_to(entry.parent).parts[0] for path in twins if path.samefile(file.path)})
            if len(names) > 1:
                raise CannotRun(
                    f"{file.path} was overwritten, and is one file in {', '.join(names)}. Delete those folders. "
                    "To use your own in one release, remove the file there before you copy yours in."
                )


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return f"sha256={urlsafe_b64encode(hashlib.file_digest(file, 'sha256').digest()).decode().rstrip('=')}"
