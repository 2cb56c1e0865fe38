"""An output folder's hidden part: the lock on it, and the record of what was written."""

import contextlib
import json
import os
from pathlib import Path

from filelock import FileLock, Timeout

from trimton.cli.ownership import Record, is_plain_name
from trimton.model.errors import BadInput

ARGUMENTS = Path(".trimton", "arguments.json")  # of the run that wrote the result


class Ledger:
    def __init__(self, folder: Path) -> None:
        """Holds the lock until it is closed."""
        self._home = home = folder / ".trimton"
        self._record, self._draft, self._lock_file = home / "written.json", home / "draft", home / "run.lock"
        if home.is_symlink() or home.is_file() or any(map(Path.is_symlink, (self._record, self._lock_file))):
            raise self._refusal()
        self._made = [path for path in (home, *home.parents) if not os.path.lexists(path)]
        home.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self._lock_file, thread_local=False)
        try:
            self._lock.acquire(timeout=0)
        except Timeout:
            raise BadInput(f"Another run is writing to {folder}: wait, or choose another folder with --out.") from None

    def read(self) -> Record:
        try:
            record = json.loads(self._record.read_bytes())["trimton_wrote"]
            return {name: list(digests) for name, digests in record.items() if is_plain_name(name)}
        except FileNotFoundError:
            return {}
        except (AttributeError, KeyError, TypeError, ValueError):
            raise self._refusal() from None

    def save(self, record: Record) -> None:
        self.put(self._record, json.dumps({"trimton_wrote": record}).encode())

    def put(self, path: Path, content: bytes) -> None:
        """In one step, so that a kill never leaves half a file."""
        self._home.mkdir(parents=True, exist_ok=True)
        self._draft.unlink(missing_ok=True)
        self._draft.write_bytes(content)
        self._draft.replace(path)

    def close(self) -> None:
        """A run that wrote nothing leaves nothing."""
        with contextlib.suppress(OSError):
            if self._lock.is_locked and self._made and not self._record.exists():
                self._lock_file.unlink()
                for folder in self._made:
                    folder.rmdir()
        self._lock.release()

    def _refusal(self) -> BadInput:
        return BadInput(f"{self._home} is not Trimton's record of this folder: choose another folder with --out.")
