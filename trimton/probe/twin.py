"""A second server, forked before Triton is loaded. Its trials are as good as a new interpreter's, and sooner."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any

from . import processes


class Twin:
    """It has one request at a time, so neither side can block the other on a full pipe."""

    def __init__(self, serve: Callable[[int], None], foreign_fd: int) -> None:
        """`serve` answers standard input on the descriptor that it is given, and does not return."""
        (requests, self._requests), (self.replies, replies) = os.pipe(), os.pipe()
        self._unread = b""
        self.pid = os.fork()
        if self.pid == 0:
            processes.die_with_parent()
            os.dup2(requests, 0)
            for fd in (requests, *self.fds, foreign_fd):
                os.close(fd)
            serve(replies)
        os.close(requests)
        os.close(replies)

    @property
    def fds(self) -> tuple[int, int]:
        return self._requests, self.replies

    def send(self, message: dict[str, Any]) -> None:
        with open(self._requests, "w", closefd=False) as requests:
            print(json.dumps(message), file=requests)

    def whole_replies(self) -> str:
        if not (data := os.read(self.replies, 1 << 20)):
            raise EOFError("The server for fresh processes has ended.")
        whole, end, self._unread = (self._unread + data).rpartition(b"\n")
        return (whole + end).decode()
