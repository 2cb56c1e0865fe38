"""Finds the functions, files and lines at addresses in a shared library."""

import ctypes
import mmap
import re
import shutil
import struct
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

SECONDS = 60
# Both write the same form. They get no environment, so that neither asks a debuginfod server.
SYMBOLIZERS = {"llvm-symbolizer": ("--output-style=GNU",), "addr2line": ()}
_PLACE = re.compile(r"(?!\?\?)(.+):(\d+|\?)(?: \(discriminator \d+\))?")
_SECTION, _SYMBOL = struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBBHQQ")
_SYMTAB, _DYNSYM, _FUNCTION = 2, 11, 2


@dataclass(frozen=True)
class Symbol:
    declaration: str
    path: str | None = None  # on the machine that built the library
    line: int | None = None


def symbolize(library: Path, addresses: Sequence[int]) -> tuple[list[Symbol], str | None]:
    """With the symbolizer that was used. An address gives a symbol for each inlined call, or none if it is unknown."""
    for name, options in SYMBOLIZERS.items():
        if (program := shutil.which(name)) and (found := _ask([program, *options], library, addresses)):
            return found, name
    try:
        return _from_symbol_table(library, addresses), None
    except (OSError, IndexError, ValueError, struct.error):
        return [], None


def _ask(program: list[str], library: Path, addresses: Sequence[int]) -> list[Symbol]:
    command = [*program, "-C", "-f", "-i", "-e", str(library), *map(hex, addresses)]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=SECONDS, env={})
    except (OSError, subprocess.TimeoutExpired):
        return []
    lines = done.stdout.decode(errors="replace").splitlines()
    pairs = ((name, _PLACE.fullmatch(place)) for name, place in zip(lines[::2], lines[1::2], strict=False))
    return [Symbol(name, at[1], _line(at[2])) if at else Symbol(name) for name, at in pairs if name != "??"]


def _line(text: str) -> int | None:
    """Code that the optimizer has merged has a file, and line 0."""
    return int(text.replace("?", "0")) or None


def _from_symbol_table(library: Path, addresses: Sequence[int]) -> list[Symbol]:
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as elf:
        functions = list(_functions(elf))
        names = (next((at for start, end, at in functions if start <= each < end), None) for each in addresses)
        return [Symbol(_demangled(elf[at : elf.find(b"\0", at)])) for at in names if at]


def _functions(elf: mmap.mmap) -> Iterator[tuple[int, int, int]]:
    """Each one's start, its end, and where its name is. pyelftools takes many seconds over these 250,000 symbols."""
    (table,), (count,) = struct.unpack_from("<Q", elf, 0x28), struct.unpack_from("<H", elf, 0x3C)
    sections = list(_SECTION.iter_unpack(elf[table : table + count * _SECTION.size]))
    for _, kind, _, _, offset, size, link, *_ in sections:
        if kind in (_SYMTAB, _DYNSYM):
            for name, info, _, _, start, length in _SYMBOL.iter_unpack(elf[offset : offset + size]):
                if info & 0xF == _FUNCTION:
                    yield start, start + length, sections[link][4] + name


def _demangled(name: bytes) -> str:
    runtime = ctypes.CDLL("libstdc++.so.6")  # which Triton needs too
    demangle = runtime["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    if not (name.startswith(b"_Z") and (text := demangle(name, None, None, None))):
        return name.decode(errors="replace")
    try:
        return ctypes.string_at(text).decode(errors="replace")
    finally:
        runtime.free(ctypes.c_void_p(text))
