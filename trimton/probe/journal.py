"""What a trial writes down as it goes, so that the server can tell what happened even after a crash."""

from __future__ import annotations

import fcntl
import json
import os
import struct
from typing import Any

from .facts import Facts

HEAD_AND_TAIL_BYTES = 64 << 10
VALUE_BYTES = 16 << 20
STACK_WORDS = 256


class Page:
    """A file in memory that the server and one trial share. Unlike a path, it cannot be swapped for another."""

    def __init__(self) -> None:
        self.fd = os.memfd_create("trimton")
        fcntl.fcntl(self.fd, fcntl.F_SETFL, os.O_APPEND)

    @property
    def size(self) -> int:
        return os.fstat(self.fd).st_size

    def clear(self) -> None:
        os.ftruncate(self.fd, 0)

    def append(self, value: Any) -> None:
        os.write(self.fd, json.dumps(value).encode() + b"\n")

    def put(self, value: Any) -> None:
        self.clear()
        self.append(value)

    def values(self) -> list[Any]:
        # What follows the last line end was cut short, by a kill or by the size cap.
        *lines, _ = os.pread(self.fd, min(self.size, VALUE_BYTES), 0).split(b"\n")
        try:
            return [json.loads(line) for line in lines]
        except (ValueError, RecursionError):
            return []

    def get(self) -> Any:
        return next(reversed(self.values()), None)

    def words(self) -> list[int]:
        data = os.pread(self.fd, 8 * STACK_WORDS, 0)
        return [word for word in struct.unpack_from(f"{len(data) // 8}Q", data) if word]

    def text(self) -> str:
        """Its start and end: an assertion is printed before a huge module, and a traceback after it."""
        size = self.size
        if size <= 2 * HEAD_AND_TAIL_BYTES:
            data = os.pread(self.fd, size, 0)
        else:
            tail = os.pread(self.fd, HEAD_AND_TAIL_BYTES, size - HEAD_AND_TAIL_BYTES)
            data = os.pread(self.fd, HEAD_AND_TAIL_BYTES, 0) + b"\n[...]\n" + tail
        return data.decode(errors="replace")


class Journal:
    def __init__(self) -> None:
        self.output = Page()  # what the script prints
        self.diagnostics = Page()  # what the compiler has printed in its current step
        self.step = Page()
        self.launch = Page()  # the launch being compiled, as a standalone script
        self.origin = Page()  # where that came from
        self.launches = Page()  # those that compiled, each as its origin and a script
        self.module = Page()  # the input of the current step
        self.stack = Page()  # where Triton's library is loaded, and then the return addresses of a crash
        self.types = Page()
        self.activity = Page()
        self.incidents = Page()
        self.request = Page()  # the next one, for a resident
        self.facts = Page()

    @property
    def pages(self) -> list[Page]:
        return list(vars(self).values())

    def note(self, facts: Facts) -> None:
        self.facts.append(facts.stated())

    def snapshot(self) -> dict[str, Any]:
        """Where the compiler stands now."""
        return {
            "step": self.step.get(),
            "diagnostics": self.diagnostics.text(),
            "launch": self.launch.get(),
            "origin": self.origin.get(),
            "module": self.module.get(),
            "stack": self.stack.words(),
        }

    def close(self) -> None:
        for page in self.pages:
            os.close(page.fd)
