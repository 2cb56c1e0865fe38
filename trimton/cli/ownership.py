"""Which files of an output folder belong to a result, and which are the user's own."""

import hashlib
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from trimton.cli import conftest_file
from trimton.model.failure import Kind
from trimton.model.result import Result, Status
from trimton.model.tests import LIT_TEST, REGRESSION_TEST
from trimton.model.trial import TWO_LAUNCHES_DATA, TWO_LAUNCHES_NAME
from trimton.report.document import ResultDocument

DOCUMENT = "result.json"
REPORT = "report.md"
_IN_REPORT = {"reproducer.mlir": b"```mlir\n", "reproducer.ll": b"```llvm\n", "reproducer.ptx": b"```ptx\n"}
_NAMES = ("original.py", "minimized.py", "minimized_torch.py", "launch.py", "passing.py", "inputs.json", *_IN_REPORT)
_ONE_WRITE_SECONDS = 2

# The digests that each file may have: two while it is being replaced.
Record = Mapping[str, Sequence[str]]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def is_plain_name(name: str) -> bool:
    """Of a visible file directly in the folder."""
    return name.isprintable() and 0 < len(name.encode()) <= 255 and "/" not in name and not name.startswith(".")


def is_plain_file(path: Path) -> bool:
    """Trimton writes no links, so a link is always the user's."""
    return path.is_file() and not path.is_symlink()


def is_unchanged(path: Path, record: Record) -> bool:
    return path.name in record and is_plain_file(path) and digest(path.read_bytes()) in record[path.name]


def result_files(folder: Path, record: Record) -> set[str]:
    """The files of the result in `folder`, edited or not."""
    names = {name for name in record if is_unchanged(folder / name, record)}
    result = _read_result(folder / DOCUMENT)
    if DOCUMENT in record and (result or REPORT in names):
        # While the result stands, a changed file is an edit. Once it is gone, the name is anyone's.
        names |= record.keys() - ({DOCUMENT} if not result and _is_json(folder / DOCUMENT) else set())
    elif result:
        names |= {DOCUMENT, REPORT, *_vouched_for(folder, result)}
    if result and _content(folder / conftest_file.NAME) == conftest_file.TEXT.encode():
        names.add(conftest_file.NAME)
    elif not is_unchanged(folder / conftest_file.NAME, record):
        names.discard(conftest_file.NAME)  # the user's tests may rely on what was added to it
    return {name for name in names if is_plain_file(folder / name)}


def _read_result(path: Path) -> Result | None:
    with suppress(ValueError):
        data = json.loads(_content(path))
        return ResultDocument.read(data).to_result({})
    return None


def _is_json(path: Path) -> bool:
    with suppress(ValueError):
        json.loads(_content(path))
        return True
    return False


def _vouched_for(folder: Path, result: Result) -> Iterator[str]:
    """A result that was copied, downloaded or written by an older release has no record, and speaks for itself."""
    report = _content(folder / REPORT)
    yield from (name for name, fence in _IN_REPORT.items() if fence in report)
    yield from (test.name for test in result.tests if test.name in (LIT_TEST, REGRESSION_TEST))
    if result.size_before and result.status is not Status.MINIMIZED and b"The module gets through" not in report:
        yield "original.py"
    if result.status is Status.MINIMIZED and b"```python\n" in report:
        yield from ("original.py", "minimized.py")
        launch = _content(folder / "launch.py")
        if result.failure and result.failure.kind is not Kind.HOST_ERROR and b".jit" in launch:
            yield "launch.py"
    if f"bad value: {TWO_LAUNCHES_NAME}".encode() in report:
        yield from (TWO_LAUNCHES_NAME, TWO_LAUNCHES_DATA)
    if not result.simulated:
        written = (folder / DOCUMENT).stat().st_mtime
        present = (name for name in _NAMES if is_plain_file(folder / name))
        yield from (name for name in present if 0 <= written - (folder / name).stat().st_mtime <= _ONE_WRITE_SECONDS)


def _content(path: Path) -> bytes:
    return path.read_bytes() if is_plain_file(path) else b""
