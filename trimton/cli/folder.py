"""The folder that a result is written to."""

import contextlib
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from trimton.errors import BadInput

_MARKER = "result.json"
_SCRIPTS = ("minimized.py", "original.py", "launch.py", "passing.py")
_OUTPUTS = (*_SCRIPTS, "inputs.json", "report.md", _MARKER, "reproducer.*")


class OutputFolder:
    def __init__(self, path: Path) -> None:
        """Fails at once where the result could not be written, or would replace files that are not an earlier one's."""
        self.path = path
        with self._explaining_errors():
            tempfile.TemporaryFile(dir=next(folder for folder in (path, *path.parents) if folder.exists())).close()
            if (existing := self._outputs()) and not self._holds_result():
                raise BadInput(f"{existing[0]} would be overwritten: choose another folder with --out.")

    def write(self, files: Mapping[str, str]) -> None:
        with self._explaining_errors():
            self.path.mkdir(parents=True, exist_ok=True)
            for name, text in files.items():
                # Replaced in one step, so that a kill never leaves half a file.
                draft = self.path / f".{name}.part"
                draft.write_text(text, encoding="utf-8")
                draft.replace(self.path / name)
            for earlier in self._outputs():
                if earlier.name not in files:
                    earlier.unlink()

    def _outputs(self) -> list[Path]:
        return [path for pattern in _OUTPUTS for path in self.path.glob(pattern)]

    def _holds_result(self) -> bool:
        marker = self.path / _MARKER
        return marker.is_file() and b'"schema"' in marker.read_bytes()

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise BadInput(f"Cannot write to {self.path}: {error.strerror}.") from None
