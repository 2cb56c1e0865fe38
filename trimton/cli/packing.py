"""Turns a path into the one file that a server takes."""

import io
import os
import zipfile
from collections.abc import Mapping
from pathlib import Path

from trimton.intake import read_case
from trimton.intake.archives import is_archive, read_folder
from trimton.intake.case import Hints
from trimton.intake.limits import read_file


def pack(path: Path, hints: Hints) -> tuple[str, bytes]:
    """The upload's name and content. A script goes with the local modules that it imports."""
    container, mark, entry = (str(path), "", "") if os.path.lexists(path) else str(path).partition("::")
    source = Path(container)
    if source.exists() and not source.is_dir() and not source.is_file():  # a pipe can be read only once
        return source.name, read_file(source)
    case = read_case(path, hints)
    if source.is_dir():
        return f"{source.resolve().name}.zip{mark}{entry}", _zip(read_folder(source))
    content = read_file(source)
    if is_archive(content) or source.suffix != ".py" or len(case.files) <= 1:
        return f"{source.name}{mark}{entry}", content
    return f"{source.stem}.zip::{case.entry}", _zip(case.files)


def _zip(files: Mapping[str, bytes]) -> bytes:
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in sorted(files.items()):
            # With no date, so that the server knows the same files when they come again.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
