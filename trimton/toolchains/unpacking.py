"""Installs a release's wheel in half the space that pip would take, and with less work."""

import csv
import os
import struct
import subprocess
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from isal import isal_zlib

from trimton.model.errors import CannotRun
from trimton.toolchains import debug_info, sharing
from trimton.toolchains.cache import entries_folder
from trimton.toolchains.interpreters import Interpreter
from trimton.toolchains.sharing import Shared
from trimton.toolchains.watcher import Watcher

COMPILER = "triton/_C/libtriton.so"
_PROFILER = "triton/_C/libproton.so"
# CUPTI's archives for static linking. Triton and Proton load the shared libraries beside them.
_NEVER_USED = ("/libcupti_static.a", "/libnvperf_host_static.a")
_LOCAL_HEADER = struct.Struct("<26xHH")
_CHUNK_BYTES = 128 << 10
_DAMAGE = (zipfile.BadZipFile, cast(type[Exception], isal_zlib.error), struct.error, ValueError, IndexError)


def unpack(wheel: Path, target: Path, interpreter: Interpreter, watcher: Watcher) -> None:
    try:
        with zipfile.ZipFile(wheel) as archive:
            _extract_all(archive, target, watcher)
    except _DAMAGE as error:
        raise CannotRun(f"The index's {wheel.name} is damaged: {error}") from error
    # Now, because a sandbox sees the folder read-only. As with pip, a file that does not compile is no error.
    command = [str(interpreter.path), "-I", "-S", "-m", "compileall", "-qq", str(target)]
    subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, umask=0o022, process_group=0)


def _extract_all(archive: zipfile.ZipFile, target: Path, watcher: Watcher) -> None:
    members = [each for each in archive.infolist() if not each.is_dir() and not each.filename.endswith(_NEVER_USED)]
    records = [each.filename for each in members if each.filename.partition(".dist-info/")[2] == "RECORD"]
    rows = [row for name in records[:1] for row in csv.reader(archive.read(name).decode().splitlines())]
    digests = {name: digest for name, digest, _ in filter(None, rows)}
    others, own = list(sharing.shared_in(*entries_folder().glob("triton-*"))), list[Shared]()
    for member in members:
        name, path = member.filename, _place(target, member.filename)
        is_shareable = name != COMPILER and sharing.is_shareable(name, member.file_size)
        if is_shareable and sharing.link_to_twin(twin := Shared(path, digests.get(name, "")), [*own, *others]):
            own.append(twin)
            continue
        with path.open("wb") as file:
            for chunk in _content(archive, member):
                watcher.raise_if_stopped()
                file.write(chunk)
        path.chmod(0o755 if member.external_attr >> 16 & 0o111 else 0o644)
        if name in (COMPILER, _PROFILER):
            debug_info.set_aside(path, watcher, keep=name == COMPILER)
        if is_shareable:
            own.append(sharing.seal(path))
    sharing.write_list(target, own)
    for name in records[:1]:
        _write_record(target / name, rows, {each.filename for each in members}, target)


def _write_record(path: Path, rows: list[list[str]], present: set[str], target: Path) -> None:
    """A library keeps its published hash beside its new size: the code is the same, and so is the build's id."""
    kept = (row for row in rows if row and row[0] in present)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [name, digest, size and (target / name).stat().st_size] for name, digest, size in kept
        )


def _place(target: Path, name: str) -> Path:
    """With folders that any user can enter, since the strict sandbox reads them as another."""
    if {"", ".", ".."} & set(parts := name.split("/")):
        raise zipfile.BadZipFile(f"{name[:100]!r} is not a path inside it.")
    for part in parts[:-1]:
        if not (target := target / part).exists():
            target.mkdir()
            target.chmod(0o755)
    return target / parts[-1]


def _content(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Iterator[bytes]:
    """ISA-L inflates three times as fast as zlib, and `zipfile` cannot be given another library."""
    if member.compress_type != zipfile.ZIP_DEFLATED:
        yield archive.read(member)
        return
    assert archive.fp
    wheel, inflater, checksum = archive.fp.fileno(), isal_zlib.decompressobj(-15), 0
    lengths = _LOCAL_HEADER.unpack(os.pread(wheel, _LOCAL_HEADER.size, member.header_offset))
    end = (start := member.header_offset + _LOCAL_HEADER.size + sum(lengths)) + member.compress_size
    for offset in range(start, end, _CHUNK_BYTES):
        chunk = inflater.decompress(os.pread(wheel, min(_CHUNK_BYTES, end - offset), offset))
        checksum = isal_zlib.crc32(chunk, checksum)
        yield chunk
    if checksum != member.CRC:
        raise zipfile.BadZipFile(f"{member.filename} has the wrong checksum.")
