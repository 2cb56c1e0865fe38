"""Compilations that are kept between sweeps, as JSON.

A confined program reads the folder and cannot write to it: what it compiled is checked and copied in afterwards. It
could still lie about its own kernels, so each project has a folder of its own.
"""

import contextlib
import functools
import hashlib
import json
import os
import re
import tempfile
import time
from dataclasses import asdict
from pathlib import Path

import trimton.probe
from trimton.model.options import Options
from trimton.model.targets import Target
from trimton.model.toolchain import Toolchain
from trimton.probe.sweep.records import Compilation
from trimton.runner.records import read_record
from trimton.toolchains.cache import cache_folder

KEY = re.compile(r"[0-9a-f]{64}")
ENTRY_BYTES = 64 << 20
MOST_BYTES = 1 << 30  # of all projects
UNUSED_SECONDS = 30 * 24 * 3600


def read_compilation(path: Path) -> Compilation | None:
    with contextlib.suppress(OSError, RecursionError, ValueError):
        if path.is_file() and not path.is_symlink() and path.stat().st_size <= ENTRY_BYTES:
            return read_record(Compilation, json.loads(path.read_bytes()))
    return None


class Cache:
    """One that cannot be written to only makes the next sweep slower."""

    def __init__(self, project: Path) -> None:
        self.folder = cache_folder() / "sweeps" / hashlib.sha256(bytes(project)).hexdigest()[:16]

    def use(self, key: str) -> Compilation | None:
        if not KEY.fullmatch(key):
            return None
        with contextlib.suppress(OSError):
            os.utime(self.folder / key)
        return read_compilation(self.folder / key)

    def keep(self, key: str, compilation: Compilation) -> None:
        with contextlib.suppress(OSError):
            if KEY.fullmatch(key):
                self.folder.mkdir(parents=True, exist_ok=True)
                with tempfile.NamedTemporaryFile("w", dir=self.folder, prefix=".", delete=False) as draft:
                    json.dump(asdict(compilation), draft)
                Path(draft.name).replace(self.folder / key)

    def evict(self) -> None:
        with contextlib.suppress(OSError):
            entries = [(path.lstat(), path) for path in self.folder.parent.glob("*/*") if KEY.fullmatch(path.name)]
            kept = 0
            for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
                kept += status.st_size
                if kept > MOST_BYTES or time.time() - status.st_mtime > UNUSED_SECONDS:
                    path.unlink(missing_ok=True)


def salt_for(toolchain: Toolchain, target: Target, options: Options) -> str:
    return json.dumps([toolchain.build.id, asdict(target), options.hang_seconds, _probe_digest()])


@functools.cache
def _probe_digest() -> str:
    """Another Trimton may write its entries another way."""
    files = sorted(Path(trimton.probe.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
