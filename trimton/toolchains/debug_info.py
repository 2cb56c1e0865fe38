"""Keeps a library's debug information in a compressed file beside it, since only a C++ stack ever reads that.

It is over half of a Triton wheel. Nothing that the loader maps is moved or changed.
"""

import mmap
import shutil
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from isal import igzip

from trimton.toolchains.cache import remove_idle, use_entry
from trimton.toolchains.watcher import Watcher

_ELF64 = b"\x7fELF\x02\x01"
_HEADER, _SECTION = struct.Struct("<32sQQ8sH2sHH"), struct.Struct("<IIQQQQIIQQ")
_SEGMENT = struct.Struct("<8xQ16xQ16x")  # its offset and size in the file
_NOBITS, _ALLOCATED = 8, 2
_SYMBOL_TABLES = (b".symtab", b".strtab")
_CHUNK_BYTES = 1 << 20
_UNPACKED = "symbols-"
_open_gzip: Callable[..., IO[bytes]] = igzip.open


class _Header(NamedTuple):
    start: bytes
    segments_at: int
    sections_at: int
    sizes: bytes
    segments: int
    section_size: bytes
    sections: int
    names: int  # the section that holds the sections' names


class _Section(NamedTuple):
    name: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


def set_aside(library: Path, watcher: Watcher, keep: bool = True) -> None:
    """Does what `objcopy --only-keep-debug` and `strip` do, in a fraction of their time and without binutils."""
    with library.open("r+b") as file:
        if file.read(len(_ELF64)) != _ELF64:
            return
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as elf:
            header = _Header(*_HEADER.unpack_from(elf))
            sections = [_Section(*row) for row in _rows(elf, _SECTION, header.sections_at, header.sections)]
            names = [_name(elf, sections[header.names].offset + each.name) for each in sections]
            debug = {at for at, name in enumerate(names) if name.startswith(b".debug_") or name in _SYMBOL_TABLES}
            if not debug:
                return
            mapped = max(map(sum, _rows(elf, _SEGMENT, header.segments_at, header.segments)))
            # Where variables live is a fifth of it all, and no stack shows that.
            wanted = {at for at in debug if not names[at].startswith(b".debug_loc")} | {header.names}
            if keep:
                with _open_gzip(packed := library.with_name("debug.gz"), "wb", compresslevel=2) as output:
                    _write_debug_file(elf, header, sections, wanted, output, watcher)
            later = [at for at, each in enumerate(sections) if at and at not in debug and not each.flags & _ALLOCATED]
            table, end = _lay_out(sections, later, mapped)
            rest = {table[at].offset: elf[_span(sections[at])] for at in later}
        file.truncate(mapped)
        inactive = bytes(_SECTION.size)
        rest[end] = b"".join(inactive if at in debug else _SECTION.pack(*each) for at, each in enumerate(table))
        for offset, content in (rest | {0: _HEADER.pack(*header._replace(sections_at=end))}).items():
            file.seek(offset)
            file.write(content)
    if keep:
        packed.chmod(0o644)
        packed.rename(_packed(library))


@contextmanager
def debug_file(library: Path) -> Iterator[Path]:
    """What a symbolizer should read in the library's place. Only the last one stays unpacked in the cache."""
    if not (library.exists() and (packed := _packed(library)).exists()):
        yield library
        return

    def fill(target: Path, scratch: Path) -> None:
        with _open_gzip(packed) as source, (target / library.name).open("wb") as output:
            shutil.copyfileobj(source, output, _CHUNK_BYTES)

    with packed.open("rb") as file:
        file.seek(-8, 2)
        checksum = file.read().hex()
    with use_entry(f"{_UNPACKED}{checksum}", fill, Watcher()) as entry:
        remove_idle(_UNPACKED)
        yield entry / library.name


def _packed(library: Path) -> Path:
    """Named by the library's size, so that a build which someone has put in its place is not read with it."""
    return library.with_name(f"{library.name}.{library.stat().st_size}.debug.gz")


def _write_debug_file(
    elf: mmap.mmap, header: _Header, sections: Sequence[_Section], wanted: set[int], output: IO[bytes], watcher: Watcher
) -> None:
    table, end = _lay_out(sections, sorted(wanted), _HEADER.size)
    output.write(_HEADER.pack(*header._replace(segments_at=0, segments=0, sections_at=end)))
    for at in sorted(wanted):
        output.write(bytes(table[at].offset - output.tell()))
        _copy(elf, sections[at], output.write, watcher)
    output.write(bytes(end - output.tell()))
    for at, each in enumerate(table):
        if at and at not in wanted:  # code keeps its addresses, by which symbols are found
            each = each._replace(kind=_NOBITS, offset=0, size=each.size if each.flags & _ALLOCATED else 0)
        output.write(_SECTION.pack(*each))


def _copy(elf: mmap.mmap, section: _Section, write: Callable[[bytes], object], watcher: Watcher) -> None:
    end = section.offset + section.size
    for start in range(section.offset, end, _CHUNK_BYTES):
        watcher.raise_if_stopped()
        write(elf[start : min(start + _CHUNK_BYTES, end)])


def _lay_out(sections: Sequence[_Section], moved: Sequence[int], start: int) -> tuple[list[_Section], int]:
    """The table with those sections one after another from `start`, and the place after them."""
    table = list(sections)
    for at in moved:
        table[at] = table[at]._replace(offset=start + -start % 8)
        start = table[at].offset + table[at].size
    return table, start + -start % 8


def _span(section: _Section) -> slice:
    return slice(section.offset, section.offset + section.size)


def _rows(elf: mmap.mmap, row: struct.Struct, start: int, count: int) -> Iterator[tuple[int, ...]]:
    return row.iter_unpack(elf[start : start + count * row.size])


def _name(elf: mmap.mmap, start: int) -> bytes:
    return elf[start : elf.find(b"\0", start)]
