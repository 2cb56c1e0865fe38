"""A second server, forked before Triton is loaded. Its trials are as good as a new interpreter's, and sooner."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from typing import Any

from . import processes


class Twin:
    """It may be writing a cancelled trial's reply, so the server never waits for it to read."""

    def __init__(self, serve: Callable[[int], None], foreign_fd: int) -> None:
        """`serve` answers standard input on the descriptor that it is given, and does not return."""
        (requests, self.requests), (self.replies, replies) = os.pipe(), os.pipe()
        os.set_blocking(self.requests, False)
        self._unread = self.unsent = b""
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
        return self.requests, self.replies

    def send(self, message: dict[str, Any]) -> None:
        self.unsent += json.dumps(message).encode() + b"\n"

    def flush(self) -> None:
        """As much as the pipe takes, once it has room."""
        self.unsent = self.unsent[os.write(self.requests, self.unsent) :]

    def whole_replies(self) -> str:
        if not (data := os.read(self.replies, 1 << 20)):
            raise EOFError("The server for fresh processes has ended.")
        whole, end, self._unread = (self._unread + data).rpartition(b"\n")
        return (whole + end).decode()
