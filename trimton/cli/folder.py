"""The folder that a result is written to. Only what this run wrote, and nobody has changed, is ever replaced."""

import contextlib
import errno
import itertools
import os
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import click

from trimton.cli import conftest_file
from trimton.cli.ledger import ARGUMENTS, Ledger
from trimton.cli.ownership import DOCUMENT, REPORT, digest, is_plain_file, is_plain_name, is_unchanged, result_files
from trimton.model.errors import BadInput, CannotRun
from trimton.model.tests import REGRESSION_TEST
from trimton.report.terminal import printable

SCRIPT_OUTPUTS = ("original.py", "minimized.py", "launch.py", "reproducer.mlir")


class OutputFolder:
    def __init__(
        self, path: Path, expected: Iterable[str] = SCRIPT_OUTPUTS, inputs: Iterable[Path] = (), arguments: bytes = b""
    ) -> None:
        """Fails at once where the folder is unwritable or in use, or a file of the user's has an `expected` name.

        It stays locked until it is closed, which the end of the command does.
        """
        self.path = path
        self._arguments = arguments
        self._inputs = {os.path.realpath(each) for each in inputs}
        self._written: dict[str, list[str]] = {}
        self._kept: dict[str, list[str]] = {}  # files of an earlier result that stay where they are
        self._remarks: list[str] = []
        with self._explaining_errors(), contextlib.ExitStack() as held:
            self._ledger = held.enter_context(contextlib.closing(Ledger(path)))
            self._earlier = result_files(path, self._ledger.read())
            if taken := self._taken([*expected, REPORT, DOCUMENT]):
                raise BadInput(f"{taken} would be overwritten: choose another folder with --out.")
            self._held = held.pop_all()
        if command := click.get_current_context(silent=True):
            command.call_on_close(self.close)

    def write(self, files: Mapping[str, str]) -> None:
        for name in itertools.filterfalse(is_plain_name, files):
            raise CannotRun(f"The result has a file that cannot go into the output folder: {name[:100]!r}.")
        contents = {name: text.encode(errors="backslashreplace") for name, text in files.items()}
        with self._explaining_errors():
            if taken := self._taken(contents):
                self._move_out(taken)
            ours = {*self._earlier, *self._written, *self._kept}
            if REGRESSION_TEST in contents and not conftest_file.is_project(self.path, ours):
                contents[conftest_file.NAME] = conftest_file.TEXT.encode()
            edited = {name for name in self._written if not is_unchanged(self.path / name, self._written)}
            self._set_aside(self._earlier | edited | (self._kept.keys() & contents.keys()), contents)
            self._earlier = set()
            self._replace(contents)
            if self._arguments:
                self._ledger.put(self.path / ARGUMENTS, self._arguments)
            else:
                (self.path / ARGUMENTS).unlink(missing_ok=True)

    def close(self) -> None:
        if REGRESSION_TEST in self._written and conftest_file.NAME not in self._written:
            self._remarks.append(f"{self.path / REGRESSION_TEST} fails, and pytest may collect it with your own tests.")
        while self._remarks:
            click.echo(printable(self._remarks.pop(0)), err=True)
        self._held.close()

    def _taken(self, names: Iterable[str]) -> Path | None:
        ours = {name for name in (*self._earlier, *self._written, *self._kept) if is_plain_file(self.path / name)}
        return next(filter(os.path.lexists, (self.path / name for name in names if name not in ours)), None)

    def _move_out(self, taken: Path) -> None:
        """Too late to refuse: the work is done. The result goes on in a folder of its own."""
        if self._written:
            self._replace({})
        self.path = _new_folder(self.path, "result")
        self._ledger = self._held.enter_context(contextlib.closing(Ledger(self.path)))
        self._earlier, self._kept, self._arguments = set(), {}, b""  # its path was from the other folder
        self._remarks.append(f"{taken} is your own file, so the result is in {self.path}/.")

    def _set_aside(self, names: Collection[str], coming: Collection[str]) -> None:
        """The run's own inputs are copied, and stay too unless the new result needs their names."""
        paths = [self.path / name for name in names if is_plain_file(self.path / name)]
        if not paths:
            return
        aside = _new_folder(self.path, "earlier")
        what = "The earlier result" if self._earlier else ", ".join(sorted(path.name for path in paths))
        self._remarks.append(f"{what} was set aside in {aside}/.")
        # These two go last, so that after a kill they still vouch for the rest.
        for path in sorted(paths, key=lambda path: (path.name == DOCUMENT, path.name == REPORT)):
            is_input = os.path.realpath(path) in self._inputs
            if is_input and path.name not in coming:
                shutil.copy2(path, aside)
                self._kept[path.name] = [digest(path.read_bytes())]
            else:
                path.rename(aside / path.name)
                self._kept.pop(path.name, None)
                if is_input:
                    self._remarks.append(f"The input, {path}, is now {aside / path.name}.")
        # pytest stops at two test files of one name.
        if (aside / REGRESSION_TEST).exists() and not (aside / conftest_file.NAME).exists():
            (aside / conftest_file.NAME).write_text(conftest_file.TEXT)

    def _replace(self, contents: Mapping[str, bytes]) -> None:
        """The record is saved first, so that after a kill it knows each file, in its old form or its new."""
        old, new = self._written, {name: [digest(content)] for name, content in contents.items()}
        self._ledger.save(self._kept | {name: [*old.get(name, ()), *new.get(name, ())] for name in old | new})
        for name in old.keys() - new.keys():
            if is_unchanged(self.path / name, old):
                (self.path / name).unlink()
        for name, content in contents.items():
            self._ledger.put(self.path / name, content)
        self._ledger.save(self._kept | new)
        self._written = new

    @contextlib.contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            kind = CannotRun if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EIO) else BadInput
            raise kind(f"Cannot write to {self.path}: {error.strerror}.") from None


def _new_folder(parent: Path, stem: str) -> Path:
    """Its number is higher than any other's, so that the numbers give the order."""
    suffixes = (path.name.removeprefix(f"{stem}-") for path in parent.glob(f"{stem}-*"))
    folder = parent / f"{stem}-{1 + max((int(each) for each in suffixes if each.isdecimal()), default=0)}"
    folder.mkdir()
    return folder
