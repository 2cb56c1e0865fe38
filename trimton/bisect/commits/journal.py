"""What each commit has shown, kept in the cache so that a bisection goes on where it was stopped."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from trimton.model.errors import CannotRun
from trimton.model.result import Outcome
from trimton.toolchains.cache import cache_folder


class Journal:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.outcomes: dict[str, Outcome] = {}
        self._file = folder / "outcomes.json"
        with suppress(OSError, ValueError, AttributeError):
            self.outcomes = {commit: Outcome(each) for commit, each in json.loads(self._file.read_text()).items()}

    def add(self, commit: str, outcome: Outcome) -> None:
        self.outcomes[commit] = outcome
        self._save()

    def forget(self, *outcomes: Outcome) -> None:
        self.outcomes = {commit: each for commit, each in self.outcomes.items() if each not in outcomes}
        self._save()

    def _save(self) -> None:
        (draft := self._file.with_suffix(".new")).write_text(json.dumps(self.outcomes))
        draft.replace(self._file)


@contextmanager
def open_journal(*question: object) -> Iterator[Journal]:
    """`question` is all that an outcome depends on, beside the commit."""
    folder = cache_folder() / "bisections" / hashlib.sha256(repr(question).encode()).hexdigest()[:16]
    try:
        with FileLock(folder / "lock", blocking=False):
            yield Journal(folder)
    except Timeout:
        raise CannotRun("Another `trimton bisect` is at work on this result with this command.") from None
    except OSError as error:
        raise CannotRun(f"The bisection cannot go on: {error}") from error
