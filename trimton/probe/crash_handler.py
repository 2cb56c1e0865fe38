"""Records the return addresses of a crash in the compiler. The engine finds their names later.

The handler cannot be Python: a pass runs on a thread of its own while the caller may hold the GIL. Nor can it be C,
since no compiler need be at hand. So it is one jump to glibc's `backtrace`, with its two arguments filled in.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import mmap
import os
import platform
import struct
import sys

from .journal import STACK_WORDS, Page
from .processes import CRASHES
from .sandbox import libc, seccomp

_SA_ONSTACK, _SA_NODEFER, _SA_RESETHAND = 0x08000000, 0x40000000, 0x80000000
_PR_SET_NO_NEW_PRIVS = 38
_WORD = 8
_SPARE_STACK_BYTES = 256 << 10  # for a crash that has used up the thread's own
_libc = ctypes.CDLL(None)
_kept: list[mmap.mmap] = []


@functools.cache
def install(page: Page) -> None:
    """The process still dies of its signal. Where this machine forbids a step, the page stays without addresses."""
    with contextlib.suppress(AttributeError, KeyError, OSError):
        os.ftruncate(page.fd, STACK_WORDS * _WORD)
        words = _address(mmap.mmap(page.fd, page.size))
        # A handle points at the library's `link_map`, which starts with where it was loaded.
        library = ctypes.CDLL(sys.modules["triton._C.libtriton"].__file__)._handle
        ctypes.memmove(words, library, _WORD)
        _libc.backtrace(ctypes.create_string_buffer(_WORD), 1)  # its first call loads the unwinder
        _handle_crashes(_executable(_call_backtrace(words + _WORD, STACK_WORDS - 1)))


def _call_backtrace(buffer: int, size: int) -> bytes:
    """A tail call, so that the unwinder meets no frame that it has no table for."""
    function = ctypes.cast(_libc.backtrace, ctypes.c_void_p).value
    return {
        # movabs rdi, buffer; mov esi, size; movabs rax, function; jmp rax
        "x86_64": struct.pack("<2sQsI2sQ2s", b"\x48\xbf", buffer, b"\xbe", size, b"\x48\xb8", function, b"\xff\xe0"),
        # ldr x0, buffer; ldr x1, size; ldr x16, function; br x16
        "aarch64": struct.pack("<4I3Q", 0x58000080, 0x580000A1, 0x580000D0, 0xD61F0200, buffer, size, function),
    }[platform.machine()]


def _executable(code: bytes) -> int:
    memory = mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE)
    memory.write(code)
    address = _address(memory)
    if _libc.mprotect(ctypes.c_void_p(address), mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_EXEC):
        raise OSError("mprotect")
    return address


def _handle_crashes(handler: int) -> None:
    spare = _address(mmap.mmap(-1, _SPARE_STACK_BYTES, mmap.MAP_PRIVATE))
    _libc.sigaltstack(struct.pack("PiN", spare, 0, _SPARE_STACK_BYTES), None)
    action = struct.pack("P128sIP", handler, b"", _SA_ONSTACK | _SA_NODEFER | _SA_RESETHAND, 0)
    for number in CRASHES:
        _libc.sigaction(number, action, None)
    # Since Triton 3.3, MLIR puts its own handlers in place around each pipeline. Here those calls do nothing.
    libc.prctl(_PR_SET_NO_NEW_PRIVS, 1)
    seccomp.install([seccomp.Rule("rt_sigaction", seccomp.answer(0), (seccomp.Argument(0, each),)) for each in CRASHES])


def _address(memory: mmap.mmap) -> int:
    _kept.append(memory)
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))
