"""The compilations that one process knows of: cached, done in this run, or under way."""

from __future__ import annotations

import base64
import contextlib
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from ..launches import SourceLine
from .compiler import Compiler, await_any
from .records import COMPILED, WIDTH, Compilation, Resources

Listener = Callable[[Compilation, "str | None"], None]  # the second is a failing launch's script
_FOLDER = b"<folder>"  # Triton lists a kernel's files by their whole paths


class Compilations:
    def __init__(self, folder: Path, cache: Path) -> None:
        self._folder = folder
        self._cache = cache
        self._known: dict[str, Compilation] = {}
        self.has_built = False  # a child of this process, so the compiler knows this GPU
        self._running: dict[str, tuple[Compiler, list[Listener]]] = {}

    def known(self, key: str) -> Compilation | None:
        for folder in (self._folder / COMPILED, self._cache):
            if key not in self._known and key not in self._running and (found := _read(folder / key)):
                self._known[key] = found
        return self._known.get(key)

    def start(self, key: str, work: Callable[[], object]) -> None:
        if not self.known(key) and key not in self._running:
            self._collect(seconds=0)
            self._wait(lambda: len(self._running) < self._width())
            self._running[key] = (Compiler(work), [])

    def when_done(self, key: str, listener: Listener) -> None:
        if key in self._running:
            self._running[key][1].append(listener)
        else:
            listener(self._known[key], None)

    def result(self, key: str) -> Compilation:
        self._wait(lambda: key in self._known)
        return self._known[key]

    def written(self, key: str) -> Sequence[bool]:
        self._wait(lambda: key in self._known or self._running[key][0].written is not None)
        return self._known[key].written if key in self._known else self._running[key][0].written or ()

    def finish(self) -> None:
        self._wait(lambda: not self._running)

    def restore_files(self, key: str, folder: Path) -> None:
        for name, text in self._known[key].files.items():
            if not (path := folder / Path(name).name).exists():
                content = base64.b64decode(text)
                path.write_bytes(content.replace(_FOLDER, bytes(folder)) if _is_list(path) else content)

    def keep_files(self, key: str, folder: Path) -> None:
        if not self._known[key].files:
            read = {path: path.read_bytes() for path in folder.iterdir() if path.is_file()}
            moved = {path: data.replace(bytes(folder), _FOLDER) for path, data in read.items() if _is_list(path)}
            files = {path.name: base64.b64encode(data).decode() for path, data in (read | moved).items()}
            self._save(key, replace(self._known[key], files=files))

    def _width(self) -> int:
        with contextlib.suppress(OSError, ValueError):
            return max(1, int((self._folder / WIDTH).read_text()))
        return 1

    def _wait(self, is_over: Callable[[], bool]) -> None:
        while not is_over():
            self._collect()

    def _collect(self, **patience: float) -> None:
        await_any([compiler for compiler, _ in self._running.values()], **patience)
        for key, (compiler, listeners) in list(self._running.items()):
            if compiler.has_ended and (again := compiler.second_try()):
                self._running[key] = (again, listeners)
            elif compiler.has_ended:
                del self._running[key]
                compilation, script = compiler.result()
                self.has_built |= compilation.is_built
                self._save(key, compilation)
                for listener in listeners:
                    listener(compilation, script)

    def _save(self, key: str, compilation: Compilation) -> None:
        self._known[key] = compilation
        draft = self._folder / COMPILED / f".{os.getpid()}"
        draft.write_text(json.dumps(asdict(compilation)))
        draft.replace(draft.with_name(key))


def _is_list(path: Path) -> bool:
    return path.name.startswith("__grp__")


def _read(path: Path) -> Compilation | None:
    try:
        fields = json.loads(path.read_bytes())
        failing = fields["failing"] and SourceLine(**fields["failing"])
        return Compilation(**{**fields, "resources": Resources(**fields["resources"]), "failing": failing})
    except (KeyError, OSError, TypeError, ValueError):  # a damaged one is compiled again
        return None
